/// Choices read from bytes, so that a seed, a shrinker or a fuzzer can drive a generator.
/// When the bytes run out, every choice is the first.
#[derive(Debug)]
pub struct Dice(std::vec::IntoIter<u8>);

impl Dice {
    /// Choices from these bytes.
    pub fn new(bytes: &[u8]) -> Self {
        Self(Vec::from(bytes).into_iter())
    }

    /// The same choices for the same seed.
    pub fn seeded(seed: u64) -> Self {
        let mut bytes = vec![0; 2048];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        Self(bytes.into_iter())
    }

    /// A number below `bound`.
    pub fn below(&mut self, bound: usize) -> usize {
        let mut byte = || usize::from(self.0.next().unwrap_or(0));
        (if bound > 64 { byte() << 8 | byte() } else { byte() }) % bound
    }

    /// True once in `times`.
    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == times - 1
    }

    /// One of `items`.
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// Between `fewest` and `most` values.
    pub fn several<T>(
        &mut self,
        fewest: usize,
        most: usize,
        mut make: impl FnMut(&mut Self) -> T,
    ) -> Vec<T> {
        (0..fewest + self.below(most - fewest + 1)).map(|_| make(self)).collect()
    }

    /// Reorders `items`.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in 1..items.len() {
            items.swap(last, self.below(last + 1));
        }
    }
}
