//! Rule semantics: arbitrary policies and commands, against the naive matcher.

#![no_main]

use execgate_testkit::{Dice, properties};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let dice = &mut Dice::new(bytes);
    match dice.below(10) {
        0..2 => properties::equals_the_naive_matcher(dice),
        2..4 => properties::a_stack_covers_all_that_a_command_could_be(dice),
        4..6 => properties::paths_equal_the_naive_matcher(dice),
        6 => properties::a_restriction_never_loosens(dice),
        7..9 => properties::exceptions_equal_the_naive_matcher(dice),
        _ => properties::order_and_merging_change_nothing(dice),
    }
});
