//! The loader: raw bytes, a changed signed artifact, and damaged tables under a valid header. Only what
//! was signed may load under its key, and whatever loads must decide.

#![no_main]

use std::sync::LazyLock;

use execgate_compiler::{Release, SecretKey, seal};
use execgate_runtime::{Header, Policy, Trust};
use execgate_testkit::{Dice, bare_policy, policy, properties};

static ARTIFACT: LazyLock<Vec<u8>> =
    LazyLock::new(|| seal(&policy(properties::VARIED_RULES), Release::default()));

static SIGNED: LazyLock<(Vec<u8>, Trust)> = LazyLock::new(|| {
    let key = SecretKey::generate().expect("the system has randomness");
    let release = Release { key: Some(&key), ..Release::default() };
    (seal(&bare_policy(properties::VARIED_RULES), release), Trust::new([key.public_key()]))
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let ((signed, trust), dice) = (&*SIGNED, &mut Dice::new(bytes));
    assert!(Policy::load(bytes.to_vec(), trust).is_err());
    let mut changed = signed.clone();
    for _ in 0..dice.below(4) {
        let within = if dice.one_in(2) { Header::LEN } else { changed.len() };
        changed[dice.below(within)] = dice.below(256) as u8;
    }
    assert_eq!(Policy::load(changed.clone(), trust).is_ok(), changed == *signed);
    properties::damaged_tables_are_safe(&ARTIFACT, &mut Dice::new(bytes));
});
