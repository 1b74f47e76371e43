use execgate_testkit::{Dice, policy, properties, scripts};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    vec(any::<u8>(), 600..1200)
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 2000,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config(2000))]

    #[test]
    fn a_stack_covers_all_that_a_command_could_be(bytes in bytes()) {
        properties::a_stack_covers_all_that_a_command_could_be(&mut Dice::new(&bytes));
    }

    #[test]
    fn exceptions_equal_the_naive_matcher(bytes in bytes()) {
        properties::exceptions_equal_the_naive_matcher(&mut Dice::new(&bytes));
    }

    #[test]
    fn paths_equal_the_naive_matcher(bytes in bytes()) {
        properties::paths_equal_the_naive_matcher(&mut Dice::new(&bytes));
    }

    #[test]
    fn the_automaton_equals_the_naive_matcher(bytes in bytes()) {
        properties::equals_the_naive_matcher(&mut Dice::new(&bytes));
    }

    #[test]
    fn a_restriction_never_loosens(bytes in bytes()) {
        properties::a_restriction_never_loosens(&mut Dice::new(&bytes));
    }
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn order_and_merging_change_nothing(bytes in bytes()) {
        properties::order_and_merging_change_nothing(&mut Dice::new(&bytes));
    }
}

#[test]
fn damaged_scripts_get_coherent_verdicts() {
    let policy = policy(scripts::RULES);
    for seed in 0..20_000 {
        properties::verdict_is_coherent(
            &policy,
            &scripts::damaged(&mut Dice::seeded(seed), scripts::Shell::Bash),
        );
    }
}
