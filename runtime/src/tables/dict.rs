//! Maps from words to records: sorted entries, with a hash index beside them.

use super::{Counts, Id, List, Record, TableWriter, Tables, Text, Wire, wire::record};

record! {
    Entry<T> {
        word: Text,
        value: Id<T>,
    }
}

record! {
    /// A hash bucket: 8 bits of the hash over an entry's position plus one.
    Slot {
        bits: u32,
    }
}

const POSITION_BITS: u32 = 24;
const POSITION_MASK: u32 = (1 << POSITION_BITS) - 1;

/// The most entries that one map can hold.
pub const MAX_DICT_LEN: usize = POSITION_MASK as usize - 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dict<T> {
    pub entries: List<Entry<T>>,
    slots: Id<Slot>,
}

/// One less than the number of slots: a power of two, at most half full.
#[inline]
fn slot_mask(len: u32) -> u32 {
    (u32::MAX >> (len | 1).leading_zeros()) << 1 | 1
}

impl<T: Record> Wire for Dict<T>
where
    Entry<T>: Record,
{
    const SIZE: usize = 12;

    #[inline]
    fn read(bytes: &[u8]) -> Self {
        Self { entries: List::read(bytes), slots: Id::read(&bytes[8..]) }
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.entries.write(out);
        self.slots.write(out);
    }

    #[inline]
    fn is_valid(bytes: &[u8], counts: &Counts) -> bool {
        let dict = Self::read(bytes);
        let last_slot = u64::from(dict.slots.index()) + u64::from(slot_mask(dict.entries.len));
        List::<Entry<T>>::is_valid(bytes, counts)
            & (dict.entries.is_empty() | (last_slot < u64::from(counts[Slot::TABLE])))
    }
}

/// A word, hashed once for any number of lookups.
#[derive(Clone, Copy, Debug)]
pub struct Key<'a> {
    pub bytes: &'a [u8],
    /// The first 16 bytes, padded with zeros: most words compare by this alone.
    head: u128,
    hash: u32,
}

/// `HEAD_MASKS[n]` keeps the first `n` bytes.
const HEAD_MASKS: [u128; 17] = {
    let mut masks = [u128::MAX; 17];
    let mut len = 0;
    while len < 16 {
        masks[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    masks
};

#[inline(always)]
fn head_of(bytes: &[u8]) -> u128 {
    let len = bytes.len();
    if len < 4 {
        let at = |index: usize| bytes.get(index).map_or(0, |&byte| u32::from(byte) << (8 * index));
        return u128::from(at(0) | at(len / 2) | at(len.saturating_sub(1)));
    }
    if len <= 8 {
        let high = u64::from(u32::read(&bytes[len - 4..])) << (8 * (len - 4));
        return u128::from(u64::from(u32::read(bytes)) | high);
    }
    let eight = |at: usize| bytes[at..].first_chunk().map_or(0, |chunk| u64::from_le_bytes(*chunk));
    let len = len.min(16);
    u128::from(eight(0)) | u128::from(eight(len - 8) >> (8 * (16 - len))) << 64
}

/// The head of the `len` bytes at the start of `buffer`, without a branch on
/// `len` where the buffer goes on beyond them.
#[inline(always)]
fn head_within(buffer: &[u8], len: usize) -> u128 {
    match buffer.first_chunk() {
        Some(chunk) => u128::from_le_bytes(*chunk) & HEAD_MASKS[len.min(16)],
        None => head_of(buffer.get(..len).unwrap_or_default()),
    }
}

#[inline(always)]
fn mix(block: u128, seed: u64) -> u64 {
    let low = block as u64 ^ 0x9e37_79b9_7f4a_7c15;
    let high = (block >> 64) as u64 ^ seed ^ 0xc2b2_ae3d_27d4_eb4f;
    let product = u128::from(low) * u128::from(high);
    product as u64 ^ (product >> 64) as u64
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self::with_head(bytes, head_of(bytes))
    }

    /// The key for the first `len` bytes of `buffer`.
    #[inline(always)]
    pub fn within(buffer: &'a [u8], len: usize) -> Self {
        Self::with_head(buffer.get(..len).unwrap_or_default(), head_within(buffer, len))
    }

    #[inline(always)]
    fn with_head(bytes: &'a [u8], head: u128) -> Self {
        let mut hash = mix(head, 0);
        if bytes.len() > 16 {
            hash = mix_tail(bytes, hash);
        }
        Self { bytes, head, hash: (hash ^ hash >> 32) as u32 }
    }
}

#[inline(never)]
fn mix_tail(bytes: &[u8], hash: u64) -> u64 {
    let blocks = bytes.as_chunks().0.iter().skip(1).chain(bytes.last_chunk());
    blocks.fold(hash, |hash, block| mix(u128::from_le_bytes(*block), hash))
}

impl Tables {
    /// The value for `key`, or `Id::NONE`.
    #[inline(always)]
    pub fn find<T: Record>(&self, dict: Dict<T>, key: &Key<'_>) -> Id<T>
    where
        Entry<T>: Record,
    {
        if dict.entries.is_empty() {
            return Id::NONE;
        }
        let mask = slot_mask(dict.entries.len);
        for probe in 0..=mask {
            let bucket = key.hash.wrapping_add(probe) & mask;
            let slot = self.get(Id::<Slot>::new(dict.slots.index().wrapping_add(bucket))).bits;
            if slot == 0 {
                break;
            }
            let position = (slot & POSITION_MASK).wrapping_sub(1);
            if (slot ^ key.hash) >> POSITION_BITS == 0 && position < dict.entries.len {
                let entry = self.get(dict.entries.at(position));
                let len = key.bytes.len();
                if entry.word.len as usize == len
                    && head_within(self.text_onwards(entry.word), len) == key.head
                    && (len <= 16 || self.text(entry.word) == key.bytes)
                {
                    return entry.value;
                }
            }
        }
        Id::NONE
    }

    /// The entries whose words start with `prefix`.
    pub fn with_prefix<T: Record>(&self, dict: Dict<T>, prefix: &[u8]) -> List<Entry<T>>
    where
        Entry<T>: Record,
    {
        let from = self.partition_point(dict.entries, |entry| self.text(entry.word) < prefix);
        let rest = dict.entries.slice(from, dict.entries.len);
        let fits = |entry: Entry<T>| self.text(entry.word).starts_with(prefix);
        if rest.is_empty() || !fits(self.get(rest.first)) {
            return List::default();
        }
        rest.slice(0, self.partition_point(rest, fits))
    }

    /// How many leading records of a sorted list satisfy `before`.
    pub fn partition_point<T: Record>(&self, list: List<T>, before: impl Fn(T) -> bool) -> u32 {
        let (mut low, mut high) = (0, list.len);
        while low < high {
            let middle = low + (high - low) / 2;
            if before(self.get(list.at(middle))) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }
}

impl TableWriter {
    /// Adds a map of at most [`MAX_DICT_LEN`] distinct words.
    pub fn dict<T: Record>(&mut self, mut entries: Vec<Entry<T>>) -> Dict<T>
    where
        Entry<T>: Record,
    {
        if entries.is_empty() {
            return Dict::default();
        }
        entries.sort_unstable_by(|a, b| self.text_at(a.word).cmp(self.text_at(b.word)));
        let mask = slot_mask(entries.len() as u32);
        let mut slots = vec![Slot::default(); mask as usize + 1];
        for (position, entry) in (1..).zip(&entries) {
            let hash = Key::new(self.text_at(entry.word)).hash;
            let mut bucket = hash & mask;
            while slots[bucket as usize].bits != 0 {
                bucket = (bucket + 1) & mask;
            }
            slots[bucket as usize].bits = hash & !POSITION_MASK | position;
        }
        Dict { entries: self.list(entries), slots: self.list(slots).first }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_the_same_with_and_without_bytes_after_it() {
        let buffer = b"abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJ";
        for len in 0..buffer.len() {
            let (alone, within) = (Key::new(&buffer[..len]), Key::within(buffer, len));
            assert_eq!((alone.head, alone.hash), (within.head, within.hash), "{len}");
        }
    }
}
