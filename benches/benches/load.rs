//! Verifying and loading an artifact, beside evaluating its source.

#![expect(clippy::expect_used, reason = "a benchmark cannot go on without its workload")]

use std::time::Instant;

use execgate_benches::{Bench, Spread, Target, policy, rules};
use execgate_compiler::{Release, SecretKey, Source, evaluate, seal};
use execgate_runtime::{Policy, Trust};

fn main() {
    let mut bench = Bench::default();
    let key = SecretKey::generate().expect("randomness");
    let trust = Trust::new([key.public_key()]);
    for (count, least) in [(200, 10.0), (100_000, 50.0)] {
        let sources = [Source::text("team", rules(count, Spread::ManyPrograms))];
        let artifact =
            seal(&policy(sources[0].clone()), Release { key: Some(&key), ..Release::default() });
        let [source, signed, unsigned] =
            ["evaluate", "verify-and-load", "load-unsigned"].map(|name| format!("{name}/{count}"));
        // The prelude is evaluated once per process, so this is the user's source alone.
        bench.time(&source, 1, || evaluate(&sources).expect("valid rules"));
        let mut time_load = |name: &str, load: &dyn Fn(Vec<u8>) -> Policy| {
            bench.time_with(name, 1, |iterations| {
                let once = |_| {
                    let (bytes, start) = (artifact.clone(), Instant::now());
                    let _policy = load(bytes);
                    start.elapsed()
                };
                (0..iterations).map(once).sum()
            });
        };
        time_load(&signed, &|bytes| Policy::load(bytes, &trust).expect("a valid artifact"));
        time_load(&unsigned, &|bytes| Policy::load_unsigned(bytes).expect("a valid artifact"));
        println!("artifact of {count} rules: {} bytes", artifact.len());
        bench.compare(&source, &signed, Target::AtLeast(least));
        bench.compare(&unsigned, &signed, Target::None);
    }
}
