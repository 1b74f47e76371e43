//! Fixed sets of short words, such as keywords.
//!
//! A `match` on a command's name compiles to a chain of jumps that the processor
//! mostly guesses wrong. Here a name that is not in the set costs one load.

pub(crate) struct Vocabulary<T: 'static> {
    words: &'static [(&'static [u8], T)],
    /// A word's position plus one, at its hash or in the next free slot.
    slots: [u8; SLOTS],
}

const SLOTS: usize = 1024;

#[inline(always)]
const fn hash(word: &[u8]) -> usize {
    match (word.first(), word.last()) {
        (Some(&first), Some(&last)) => {
            (first as usize * 37 + last as usize * 5 + word.len() * 131) % SLOTS
        }
        _ => 0,
    }
}

impl<T: Copy> Vocabulary<T> {
    pub const fn new(words: &'static [(&'static [u8], T)]) -> Self {
        assert!(words.len() < u8::MAX as usize);
        let (mut slots, mut position) = ([0; SLOTS], 0);
        while position < words.len() {
            let mut slot = hash(words[position].0);
            while slots[slot] != 0 {
                slot = (slot + 1) % SLOTS;
            }
            position += 1;
            slots[slot] = position as u8;
        }
        Self { words, slots }
    }

    #[inline(always)]
    pub fn get(&self, word: &[u8]) -> Option<T> {
        let mut slot = hash(word);
        loop {
            let (known, value) = self.words[usize::from(self.slots[slot].checked_sub(1)?)];
            if known == word {
                return Some(value);
            }
            slot = (slot + 1) % SLOTS;
        }
    }
}
