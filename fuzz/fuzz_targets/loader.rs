//! The loader: raw bytes, and damaged tables under a valid header. Whatever loads must decide.

#![no_main]

use std::sync::LazyLock;

use execgate_compiler::{Release, seal};
use execgate_runtime::{Policy, Trust};
use execgate_testkit::{Dice, policy, properties};

static ARTIFACT: LazyLock<Vec<u8>> =
    LazyLock::new(|| seal(&policy(properties::VARIED_RULES), Release::default()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert!(Policy::load(bytes.to_vec(), &Trust::new([])).is_err());
    properties::damaged_tables_are_safe(&ARTIFACT, &mut Dice::new(bytes));
});
