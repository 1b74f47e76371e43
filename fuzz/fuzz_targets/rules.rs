//! Rule semantics: arbitrary policies and commands, against the naive matcher.

#![no_main]

use execgate_testkit::{Dice, properties};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let dice = &mut Dice::new(bytes);
    match dice.below(8) {
        0..6 => properties::equals_the_naive_matcher(dice),
        6 => properties::a_restriction_never_loosens(dice),
        _ => properties::order_and_merging_change_nothing(dice),
    }
});
