//! Random rules with names, `lifts`, `fallback`, `target` and `input`, and what those mean.

use execgate_runtime::Decision;

use crate::{Dice, naive, policies};

/// The target of `vcs` is the value of its global `-c`.
pub const DECLARATIONS: &str = r#"program("vcs", target = ["-c", "main"])"#;

const NAMES: &[&str] = &["first", "second"];
const TEXTS: &[&str] = &["main", "dev"];

/// A `prefix_rule` with those parameters.
#[derive(Clone, Debug)]
pub struct Rule {
    plain: policies::Rule,
    name: &'static str,
    lifts: Vec<&'static str>,
    is_fallback: bool,
    target: Option<&'static str>,
    input: Option<&'static str>,
}

impl Rule {
    /// A random rule.
    pub fn new(dice: &mut Dice) -> Self {
        let mut plain = policies::Rule::new(dice);
        let restricts = plain.decision.restricts();
        // A restriction that excepts an option of its own pattern holds only word for word.
        if restricts && plain.pattern.iter().flatten().any(|word| word.starts_with('-')) {
            plain.unless.clear();
        }
        Self {
            name: dice.pick(NAMES),
            lifts: if restricts { Vec::new() } else { dice.several(0, 2, |dice| dice.pick(NAMES)) },
            is_fallback: restricts && dice.one_in(3),
            target: (plain.pattern[0] == ["vcs"] && dice.one_in(3)).then(|| dice.pick(TEXTS)),
            input: dice.one_in(5).then(|| dice.pick(TEXTS)),
            plain,
        }
    }

    fn source(&self) -> String {
        let given = |name, text: Option<&str>| {
            text.map(|text| format!(", {name} = {text:?}")).unwrap_or_default()
        };
        let (plain, fallback) =
            (self.plain.source(), if self.is_fallback { "True" } else { "False" });
        let (target, input) = (given("target", self.target), given("input", self.input));
        let start = plain.trim_end().trim_end_matches(')');
        format!(
            "{start}, name = {:?}, lifts = {:?}, fallback = {fallback}{target}{input})\n",
            self.name, self.lifts
        )
    }

    fn holds(&self, argv: &[&str], input: Option<&str>) -> bool {
        let mut targets =
            Vec::from_iter(argv.windows(2).filter(|pair| pair[0] == "-c").map(|pair| pair[1]));
        targets.extend(targets.is_empty().then_some("main"));
        let has_target = |wanted| match self.plain.decision {
            Decision::Allow => targets.iter().all(|&target| target == wanted),
            _ => targets.contains(&wanted),
        };
        naive::decide(std::slice::from_ref(&self.plain), argv) != Decision::Unmatched
            && self.target.is_none_or(has_target)
            && self.input.is_none_or(|wanted| input == Some(wanted))
    }
}

/// A file that holds `rules`, and in which each name is some prompt's.
pub fn source(rules: &[Rule]) -> String {
    let names =
        NAMES.iter().map(|name| format!("prefix_rule([\"other\"], \"prompt\", name = {name:?})\n"));
    let start = format!("{}{DECLARATIONS}\n", policies::DECLARATIONS);
    names.chain(rules.iter().map(Rule::source)).fold(start, |text, rule| text + &rule)
}

/// A random input, or none.
pub fn input(dice: &mut Dice) -> Option<&'static str> {
    dice.one_in(2).then(|| dice.pick(TEXTS))
}

/// The specification.
pub fn decide(rules: &[Rule], argv: &[&str], input: Option<&str>) -> Decision {
    let holding = Vec::from_iter(rules.iter().filter(|rule| rule.holds(argv, input)));
    let is_lifted = |rule: &Rule| {
        rule.plain.decision == Decision::Prompt
            && holding.iter().any(|allow| allow.lifts.contains(&rule.name))
    };
    let strictest = |is_fallback| {
        holding
            .iter()
            .filter(|rule| rule.is_fallback == is_fallback && !is_lifted(rule))
            .map(|rule| rule.plain.decision)
            .max()
    };
    strictest(false).or(strictest(true)).unwrap_or(Decision::Unmatched)
}
