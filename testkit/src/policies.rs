//! Random rules and commands over a few words, so that they often meet.
//!
//! `vcs` is declared in full by [`DECLARATIONS`]. Nothing is known about `tool`.

use execgate_runtime::Decision;

use crate::Dice;

/// What [`crate::naive`] knows about `vcs`, in Starlark.
pub const DECLARATIONS: &str = r#"
program("vcs", subcommands = "separate", style = "exact", valued = "-c", options = {"-q|--quiet": "harmless"})
program(["vcs push", "vcs log"], flags = "-f|--force -n|--dry-run -q|--quiet", valued = "-m|--message")
program("vcs log", style = "getopt")
"#;

const OPERANDS: &[&str] = &["main", "dev", "x.rs", "push"];
const SUBCOMMANDS: &[&str] = &["push", "log"];
const VCS_FLAGS: &[&str] = &["-f", "--force", "-n", "--dry-run", "-q", "-fn", "-nq"];
const TOOL_OPTIONS: &[&str] = &["--all", "--env", "--yes"];

/// A word of a rule. One with a `*` is a glob.
pub type Choice = Vec<&'static str>;

/// A `prefix_rule`.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the fields are the rule's parameters")]
pub struct Rule {
    pub pattern: Vec<Choice>,
    pub decision: Decision,
    pub containing: Vec<Choice>,
    pub unless: Vec<Choice>,
    pub only: Option<Choice>,
    pub max_operands: Option<usize>,
}

impl Rule {
    /// A random rule.
    pub fn new(dice: &mut Dice) -> Self {
        let decision =
            dice.pick(&[Decision::Allow, Decision::Forbidden, Decision::Prompt, Decision::Allow]);
        let is_vcs = dice.one_in(2);
        let options = if is_vcs { VCS_FLAGS } else { TOOL_OPTIONS };
        let operand = |dice: &mut Dice| {
            dice.several(1, 2, |dice| {
                if dice.one_in(6) { dice.pick(&["*.rs", "ma*"]) } else { dice.pick(OPERANDS) }
            })
        };
        let item = |dice: &mut Dice| {
            if dice.one_in(3) {
                operand(dice)
            } else {
                dice.several(1, 2, |dice| dice.pick(options))
            }
        };
        let mut pattern = vec![vec![if is_vcs { "vcs" } else { "tool" }]];
        if is_vcs {
            if dice.one_in(8) {
                pattern.push(vec![dice.pick(&["-q", "--quiet"])]);
            }
            pattern.push(dice.several(1, 2, |dice| dice.pick(SUBCOMMANDS)));
        }
        pattern.extend(dice.several(0, 2, item));
        if is_vcs && dice.one_in(8) {
            pattern.extend([vec![dice.pick(&["-m", "--message"])], operand(dice)]);
        }
        let mut sometimes =
            |times| if dice.one_in(times) { dice.several(1, 2, item) } else { Vec::new() };
        let (containing, unless) = (sometimes(5), sometimes(4));
        // Where a restriction's options may stand anywhere, nothing marks where its pattern ends.
        let has_end =
            decision == Decision::Allow || pattern.iter().all(|choice| !choice[0].starts_with('-'));
        let listed =
            |dice: &mut Dice| if decision.restricts() { operand(dice) } else { item(dice) };
        let only = (has_end && dice.one_in(5)).then(|| dice.several(0, 4, listed).concat());
        let max_operands = (decision == Decision::Allow && dice.one_in(6)).then(|| dice.below(3));
        Self { pattern, decision, containing, unless, only, max_operands }
    }

    /// The rule as a line of Starlark.
    pub fn source(&self) -> String {
        let word = |word: &&str| {
            if word.contains('*') { format!("glob({word:?})") } else { format!("{word:?}") }
        };
        let choice =
            |words: &Choice| format!("[{}]", words.iter().map(word).collect::<Vec<_>>().join(", "));
        let choices = |choices: &[Choice]| {
            format!("[{}]", choices.iter().map(choice).collect::<Vec<_>>().join(", "))
        };
        let only = self
            .only
            .as_ref()
            .map(|words| format!(", only = {}", choice(words)))
            .unwrap_or_default();
        let most =
            self.max_operands.map(|most| format!(", max_operands = {most}")).unwrap_or_default();
        let (pattern, containing, unless) =
            (choices(&self.pattern), choices(&self.containing), choices(&self.unless));
        format!(
            "prefix_rule({pattern}, \"{}\", containing = {containing}, unless = {unless}{only}{most})\n",
            self.decision
        )
    }
}

/// A file that holds `rules`.
pub fn source(rules: &[Rule]) -> String {
    rules.iter().map(Rule::source).fold(DECLARATIONS.to_owned(), |text, rule| text + &rule)
}

/// A random command, every word of which is known.
pub fn argv(dice: &mut Dice) -> Vec<&'static str> {
    if dice.one_in(2) {
        let word = |dice: &mut Dice| {
            if dice.one_in(2) { dice.pick(TOOL_OPTIONS) } else { dice.pick(OPERANDS) }
        };
        return [vec!["tool"], dice.several(0, 4, word)].concat();
    }
    let global = |dice: &mut Dice| {
        if dice.one_in(3) {
            vec!["-c", dice.pick(OPERANDS)]
        } else {
            vec![dice.pick(&["-q", "--quiet"])]
        }
    };
    let globals = if dice.one_in(3) { dice.several(1, 2, global) } else { Vec::new() };
    let later = |dice: &mut Dice| match dice.below(10) {
        0..4 => vec![dice.pick(OPERANDS)],
        4..8 => vec![dice.pick(VCS_FLAGS)],
        8 => vec![dice.pick(&["-m", "--message", "-fm"]), dice.pick(&["main", "dev", "-f"])],
        _ => vec![dice.pick(&["--", "--message=main", "-mdev"])],
    };
    [
        vec!["vcs"],
        globals.concat(),
        vec![dice.pick(SUBCOMMANDS)],
        dice.several(0, 4, later).concat(),
    ]
    .concat()
}

/// A random command in which some words may be unknown.
pub fn script(dice: &mut Dice) -> String {
    let unknown = [
        "$x",
        "\"$x\"",
        "*.rs",
        "ma$x",
        "\"ma$x\"",
        "\"--$x\"",
        "--for",
        "--env=dev",
        "-z",
        "./main",
    ];
    let words = argv(dice)
        .into_iter()
        .enumerate()
        .map(|(at, word)| if at > 0 && dice.one_in(5) { dice.pick(&unknown) } else { word });
    words.collect::<Vec<_>>().join(" ")
}
