//! What must hold for every policy and every script. Each check panics if it does not.

use execgate_compiler::{Source, compile};
use execgate_runtime::{Decision, Effect, Header, Policy, Protocol, SegmentKind, Stack, Verdict};

use crate::{
    Dice, context, naive,
    policies::{self, Rule},
    policy, scripts,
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
        assert!(
            segment.files_written().count() == 0 || segment.effect() != Effect::Read,
            "{script:?}"
        );
        assert!(
            segment.kind() != SegmentKind::Command || segment.words().count() > 0,
            "{script:?}"
        );
    }
    verdict.decision()
}

/// Rules that put something in every table.
pub const VARIED_RULES: &str = r#"
prefix_rule([["ls", "cat", "echo", "cd", "git", "ok"]], effect = "read")
prefix_rule(["sed", "-n", regex("[0-9]+p")], only = [operand()], max_operands = 2)
prefix_rule(["git", "push", "--force", glob("ma*")], "forbidden", unless = ["--dry-run"], justification = "Why")
prefix_rule([["bad", glob("mkfs*")]], "prompt", human_only = True)
prefix_rule(["Make"], "prompt", canonical_matching = True)
host_executable("git", ["/usr/bin/git"])
network_rule("example.com", "https", "deny")
path_rule(["**"], "write", "allow", unless = [".git/**"])
path_rule(["~/.ssh/**", "/**/.env*"], "read", "prompt", unless = ["/**/.env.example"])
variables(secret = [glob("*_TOKEN")])
"#;

/// Changes some bytes of an artifact's tables, under a header that fits them. If that
/// loads, which this tells, deciding with it must end without a panic.
pub fn damaged_tables_are_safe(artifact: &[u8], dice: &mut Dice) -> bool {
    let mut payload = artifact[Header::LEN..].to_vec();
    for _ in 0..=dice.below(4) {
        // The tables of the rules themselves come first, and are small beside the prelude's.
        let at = if dice.one_in(3) {
            (dice.below(1 << 16) << 4 | dice.below(16)) % payload.len()
        } else {
            dice.below(payload.len().min(4000))
        };
        payload[at] =
            if dice.one_in(2) { dice.below(256) as u8 } else { payload[at] ^ 1 << dice.below(8) };
    }
    let Ok(policy) =
        Policy::load_unsigned([Header::new(&payload, 0, None).to_bytes(), payload].concat())
    else {
        return false;
    };
    let fixed = [
        "git -C a push -f main $x",
        "/bin/sed -n 1p ~/.ssh/* > .git/a",
        "MAKE $A_TOKEN; A=1 mkfs.x; grep -r a / | xargs cat",
    ];
    for script in
        fixed.into_iter().map(str::to_owned).chain([scripts::harmful(dice, scripts::Shell::Bash)])
    {
        verdict_is_coherent(&policy, &script);
        let argv: Vec<_> = script.split(' ').collect();
        let lookup = policy.lookup_resolving(&argv, &context());
        assert!(
            lookup.matches().iter().all(
                |found| found.len <= argv.len() && found.rule.summary().len() <= artifact.len()
            )
        );
    }
    policy.decide_network("example.com", Protocol::Https);
    true
}
