//! What must hold for every policy and every script. Each check panics if it does not.

use execgate_compiler::{Source, compile};
use execgate_runtime::{Decision, Policy, Stack, Verdict};

use crate::{
    Dice, context, naive,
    policies::{self, Rule},
    policy,
};

const COMMANDS_PER_POLICY: usize = 40;

fn rules(dice: &mut Dice) -> Vec<Rule> {
    dice.several(1, 10, Rule::new)
}

/// The automaton gives the naive matcher's answer, in Lookup and in Decide.
pub fn equals_the_naive_matcher(dice: &mut Dice) {
    let rules = rules(dice);
    let source = policies::source(&rules);
    let (policy, context) = (policy(&source), context());
    for _ in 0..COMMANDS_PER_POLICY {
        let argv = policies::argv(dice);
        let (lookup, expected) = (policy.lookup(&argv), naive::lookup(&rules, &argv));
        let listed: Vec<_> = lookup.matches().iter().map(|found| found.rule.index()).collect();
        assert_eq!(listed, expected, "lookup of {argv:?} with{source}");
        let strictest = expected.iter().map(|&index| rules[index].decision).max();
        assert_eq!(
            lookup.decision(),
            strictest.unwrap_or(Decision::Unmatched),
            "lookup of {argv:?} with{source}"
        );
        let expected = naive::decide(&rules, &argv);
        assert_eq!(
            policy.decide_argv(&argv, &context).decision(),
            expected,
            "{argv:?} with{source}"
        );
        assert_eq!(
            policy.decide(&argv.join(" "), &context).decision(),
            expected,
            "{argv:?} with{source}"
        );
    }
}

/// Merged into one automaton, in any order and from any files, rules decide as they do
/// when each is a layer of its own, which is a plain scan. Unknown words are included.
pub fn order_and_merging_change_nothing(dice: &mut Dice) {
    let mut rules = rules(dice);
    let source = policies::source(&rules);
    let scanned = Stack::new(rules.chunks(1).map(|rule| policy(&policies::source(rule))));
    dice.shuffle(&mut rules);
    let (first, second) = rules.split_at(dice.below(rules.len()));
    let files = [first, second].map(|rules| Source::text("part.rules", policies::source(rules)));
    let shuffled = compile(&files).expect("the rules are valid").into_policy();
    let (policy, context) = (policy(&source), context());
    for _ in 0..COMMANDS_PER_POLICY {
        let script = policies::script(dice);
        let outcome = |verdict: Verdict<'_>| (verdict.decision(), verdict.human_only());
        let expected = outcome(scanned.decide(&script, &context));
        assert_eq!(outcome(policy.decide(&script, &context)), expected, "{script} with{source}");
        assert_eq!(
            outcome(shuffled.decide(&script, &context)),
            expected,
            "{script} with shuffled{source}"
        );
    }
}

/// One more restriction makes no decision looser.
pub fn a_restriction_never_loosens(dice: &mut Dice) {
    let mut rules = rules(dice);
    let before = policy(&policies::source(&rules));
    rules.push(Rule {
        decision: dice.pick(&[Decision::Prompt, Decision::Forbidden]),
        ..Rule::new(dice)
    });
    let source = policies::source(&rules);
    let (after, context) = (policy(&source), context());
    for _ in 0..COMMANDS_PER_POLICY {
        let script = policies::script(dice);
        assert!(
            after.decide(&script, &context).decision()
                >= before.decide(&script, &context).decision(),
            "{script} with{source}"
        );
    }
}

/// Any text gets a verdict that agrees with its own segments, and that can be read out in full.
pub fn verdict_is_coherent(policy: &Policy, script: &str) -> Decision {
    let verdict = policy.decide(script, &context());
    let strictest = verdict.segments().map(|segment| segment.decision()).max();
    assert_eq!(verdict.decision(), strictest.unwrap_or(Decision::Unmatched), "{script:?}");
    for segment in verdict.segments().take(1000) {
        assert!(
            segment.span().start <= segment.span().end && segment.span().end <= script.len(),
            "{segment:?} in {script:?}"
        );
        let restricts = segment.findings().iter().any(|finding| finding.decision.restricts());
        assert!(!restricts || segment.decision().restricts(), "{segment:?} in {script:?}");
        assert_eq!(
            segment.words().count() + segment.files_written().count(),
            segment.words().len() + segment.files_written().len()
        );
    }
    verdict.decision()
}
