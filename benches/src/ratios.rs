use std::{
    collections::HashMap,
    hint::black_box,
    time::{Duration, Instant},
};

use criterion::Criterion;

/// What a ratio of two times should be.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// This or more.
    AtLeast(f64),
    /// This or less.
    AtMost(f64),
    /// It is only reported.
    None,
}

/// Criterion, keeping each benchmark's median so that one run can compare them.
pub struct Bench {
    criterion: Criterion,
    nanoseconds: HashMap<String, f64>,
}

impl Default for Bench {
    fn default() -> Self {
        let criterion =
            Criterion::default().sample_size(20).warm_up_time(Duration::from_millis(500));
        Self {
            criterion: criterion.measurement_time(Duration::from_secs(2)).configure_from_args(),
            nanoseconds: HashMap::new(),
        }
    }
}

impl Bench {
    /// Times `work`, each call of which handles `items` things.
    pub fn time<T>(&mut self, name: &str, items: usize, mut work: impl FnMut() -> T) {
        self.time_with(name, items, |iterations| {
            let start = Instant::now();
            (0..iterations).for_each(|_| drop(black_box(work())));
            start.elapsed()
        });
    }

    /// As [`Bench::time`], where `run` does its own timing of some iterations.
    pub fn time_with(&mut self, name: &str, items: usize, mut run: impl FnMut(u64) -> Duration) {
        let mut samples = Vec::new();
        self.criterion.bench_function(name, |bencher| {
            bencher.iter_custom(|iterations| {
                let elapsed = run(iterations);
                samples.push(elapsed.as_nanos() as f64 / iterations as f64 / items as f64);
                elapsed
            });
        });
        samples.sort_by(f64::total_cmp);
        self.nanoseconds
            .extend(samples.get(samples.len() / 2).map(|&median| (name.to_owned(), median)));
    }

    /// Prints the time of `first` over that of `second`, if both were run.
    pub fn compare(&self, first: &str, second: &str, target: Target) {
        let (Some(a), Some(b)) = (self.nanoseconds.get(first), self.nanoseconds.get(second)) else {
            return;
        };
        let verdict = |is_met| if is_met { "met" } else { "MISSED" };
        let goal = match target {
            Target::AtLeast(least) => format!(" (at least {least}: {})", verdict(a / b >= least)),
            Target::AtMost(most) => format!(" (at most {most}: {})", verdict(a / b <= most)),
            Target::None => String::new(),
        };
        println!("ratio {:.2}{goal}: {first} {a:.1} ns / {second} {b:.1} ns", a / b);
    }
}
