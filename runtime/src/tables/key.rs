//! Words as maps store and hash them. Most are short enough to be one integer.

use super::{Counts, Id, Text, Wire};
use crate::{bytes, word::Value};

const MAX_INLINE_LEN: usize = 7;

/// Marks a stored that points into the text table.
const STORED: u64 = 1 << 63;

/// Up to seven bytes under their length, or else where the word is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct StoredWord(u64);

impl StoredWord {
    pub(super) fn new(word: &[u8], store: impl FnOnce() -> Text) -> Self {
        if word.len() <= MAX_INLINE_LEN {
            return Key::new(word).stored;
        }
        let text = store();
        Self(STORED | u64::from(text.len) << 32 | u64::from(text.first.index()))
    }

    #[inline]
    fn stored(self) -> Option<Text> {
        (self.0 >= STORED).then_some(Text {
            first: Id::new(self.0 as u32),
            len: ((self.0 - self.0.min(STORED)) >> 32) as u32,
        })
    }

    #[inline(always)]
    pub(super) fn bits(self) -> u64 {
        self.0
    }

    /// Hands `read` the word, if it is short.
    pub(super) fn with_short<T>(self, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
        self.0.to_le_bytes().get(..(self.0 >> 56) as usize).map(read)
    }

    /// The word, given the bytes that this was read from.
    #[inline]
    pub(super) fn word<'a>(self, own: &'a [u8], stored: impl FnOnce(Text) -> &'a [u8]) -> &'a [u8] {
        self.stored().map_or_else(|| own.get(..(self.0 >> 56) as usize).unwrap_or_default(), stored)
    }
}

impl Wire for StoredWord {
    const SIZE: usize = 8;

    #[inline(always)]
    fn read(bytes: &[u8]) -> Self {
        Self(u64::read(bytes))
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
    }

    #[inline]
    fn is_valid(bytes: &[u8], counts: &Counts) -> bool {
        let stored = Self::read(bytes);
        stored
            .stored()
            .map_or(stored.0 >> 56 <= MAX_INLINE_LEN as u64, |text| text.is_within(counts))
    }
}

/// A word, hashed once for any number of lookups.
#[derive(Clone, Copy, Debug)]
pub struct Key<'a> {
    pub bytes: &'a [u8],
    /// For a long word, a value that no entry has.
    pub(super) stored: StoredWord,
    pub(crate) hash: u32,
}

/// 2^64 over the golden ratio, by which a product spreads its input over the high bits.
pub(super) const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

#[inline(always)]
fn mix(value: u64) -> u64 {
    let product = u128::from(value) * u128::from(SPREAD);
    product as u64 ^ (product >> 64) as u64
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        if bytes.len() > MAX_INLINE_LEN {
            return Self::long(bytes);
        }
        Self::short(bytes, bytes::packed(bytes))
    }

    /// A word as it is stored, if it is short.
    #[inline(always)]
    pub(super) fn short_word(bytes: &'a [u8]) -> Option<StoredWord> {
        (bytes.len() <= MAX_INLINE_LEN).then(|| Self::new(bytes).stored)
    }

    /// The key for the first `len` bytes of `buffer`. Reading beyond them saves branches.
    #[inline(always)]
    pub fn within(buffer: &'a [u8], len: usize) -> Self {
        match buffer.first_chunk::<8>() {
            Some(eight) if len <= MAX_INLINE_LEN => {
                Self::short(&eight[..len], u64::from_le_bytes(*eight) & !(u64::MAX << (8 * len)))
            }
            _ => Self::unusual(buffer.get(..len).unwrap_or_default()),
        }
    }

    #[inline(never)]
    fn unusual(bytes: &'a [u8]) -> Self {
        Self::new(bytes)
    }

    #[inline(always)]
    fn short(bytes: &'a [u8], packed: u64) -> Self {
        let stored = packed | (bytes.len() as u64) << 56;
        Self { bytes, stored: StoredWord(stored), hash: mix(stored) as u32 }
    }

    #[inline(always)]
    fn long(bytes: &'a [u8]) -> Self {
        let blocks = bytes.as_chunks().0.iter().chain(bytes.last_chunk());
        let hash =
            blocks.fold(bytes.len() as u64, |hash, block| mix(hash ^ u64::from_le_bytes(*block)));
        Self { bytes, stored: StoredWord(u64::MAX), hash: hash as u32 }
    }

    #[inline(always)]
    pub fn contains(&self, byte: u8) -> bool {
        if self.bytes.len() > MAX_INLINE_LEN {
            return bytes::len_before(self.bytes, byte) < self.bytes.len();
        }
        bytes::marks(self.stored.0 << 8, byte) != 0
    }
}

#[cfg(test)]
#[test]
fn a_key_is_the_same_with_and_without_bytes_after_it() {
    let buffer = b"abc/efghijklmnopqrstuvwxyz";
    for len in 0..buffer.len() {
        let (alone, within) = (Key::new(&buffer[..len]), Key::within(buffer, len));
        assert_eq!((alone.stored, alone.hash), (within.stored, within.hash), "{len}");
        assert_eq!(within.contains(b'/'), len > 3);
    }
}

impl Value {
    #[inline(always)]
    pub fn key(self, text: &[u8]) -> Key<'_> {
        Key::within(text.get(self.text.start as usize..).unwrap_or_default(), self.text.len())
    }
}
