//! Running `match`, `not_match` and `expect`.

use execgate_runtime::{
    Context, Decision,
    build::reading::{conditions_hold, fold, resolve_program},
    build::tables::Accept,
};

use crate::{
    automaton::Built,
    diagnostic::{Argument, Problem},
    limits::MAX_PROBLEMS,
    model::{Command, CommandRule, Expectation, HostExecutable, Rules, Subject, Word},
    source::PRELUDE,
};

/// Fixed folders, so that a policy compiles alike on every machine.
const WORKSPACE: &str = "/workspace";
const HOME: &str = "/home/user";

pub(crate) fn context() -> Option<Context> {
    Some(
        Context::new(WORKSPACE)
            .ok()?
            .with_home(HOME)
            .ok()?
            .with_temporary("/tmp")
            .ok()?
            .without_symlinks(),
    )
}

pub(crate) fn check(rules: &Rules, built: &Built, problems: &mut Vec<Problem>) {
    let Some(context) = context() else { return };
    // With a rule missing, the policy as a whole is not the one that was meant.
    if problems.is_empty() {
        // A pack's expectations are about that pack alone.
        let is_alone =
            |file: usize| file == PRELUDE.len() && rules.source_count == 1 && !rules.is_reduced;
        let applies = |expectation: &&Expectation| {
            !rules.files[expectation.location.file].is_builtin
                || is_alone(expectation.location.file)
        };
        let failures = rules
            .expectations
            .iter()
            .filter(applies)
            .filter_map(|expectation| unmet(expectation, built, &context));
        problems.extend(failures.take(MAX_PROBLEMS));
    }
    for (rule, accept) in rules.rules.iter().zip(&built.accepts) {
        let (Subject::Command(command) | Subject::Tool(command, _)) = &rule.subject else {
            continue;
        };
        let hosts = &rules.hosts[..rules.files[rule.location.file].hosts_at_end];
        let tester = Tester { rule: command, accept: *accept, built, hosts, context: &context };
        for (name, position, examples) in
            [("match", 2, &command.matches), ("not_match", 3, &command.not_matches)]
        {
            for (item, example) in examples.iter().enumerate() {
                if tester.matches(example) == (name == "match") || problems.len() >= MAX_PROBLEMS {
                    continue;
                }
                let (verb, remedy) = match name {
                    "match" => ("does not match", "widen `pattern`"),
                    _ => ("matches", "narrow `pattern` or add `unless`"),
                };
                let shown = shlex::try_join(example.iter().map(String::as_str))
                    .unwrap_or_else(|_| example.join(" "));
                let problem = Problem::new(
                    Some(rule.location.clone()),
                    format!("the `{name}` example `{shown}` {verb} its rule"),
                );
                let help = format!(
                    "examples are tests, not filters: they do not change what a rule matches; correct the example, or {remedy}"
                );
                problems.push(problem.help(help).at(Argument {
                    name: name.to_owned(),
                    position: Some(position),
                    item: Some(item),
                }));
            }
        }
    }
}

fn unmet(expectation: &Expectation, built: &Built, context: &Context) -> Option<Problem> {
    let verdict = match &expectation.command {
        Command::Script(script) => built.policy.decide(script, context),
        Command::Argv(argv) => built.policy.decide_argv(argv, context),
    };
    if expectation.decisions.contains(&verdict.decision()) {
        return None;
    }
    let expected: Vec<_> = expectation.decisions.iter().map(|decision| decision.name()).collect();
    let message = format!(
        "expected `{}` to be {}, but it is {}",
        verdict.source(),
        expected.join(" or "),
        verdict.decision()
    );
    let deciding = verdict.segments().find(|segment| segment.decision() == verdict.decision());
    let finding = deciding.and_then(|segment| {
        segment.findings().into_iter().find(|finding| finding.decision != Decision::Unmatched)
    });
    let help = match (finding, deciding) {
        (Some(finding), _) => {
            format!("the rule at {}:{} decides it", finding.rule.file(), finding.rule.line())
        }
        (None, Some(segment)) => format!(
            "no rule decides `{}`",
            verdict.source().get(segment.span()).unwrap_or_default()
        ),
        (None, None) => "it runs nothing".to_owned(),
    };
    Some(Problem::new(Some(expectation.location.clone()), message).help(help))
}

/// Lookup for a policy of one rule, which is what Codex tests an example against.
struct Tester<'a> {
    rule: &'a CommandRule,
    accept: Accept,
    built: &'a Built,
    hosts: &'a [HostExecutable],
    context: &'a Context,
}

impl Tester<'_> {
    fn matches(&self, example: &[String]) -> bool {
        let mut words: Vec<&str> = example.iter().map(String::as_str).collect();
        if self.matches_words(&words, None) {
            return true;
        }
        let path = resolve_program(words[0], self.context);
        words[0] = path.rsplit('/').next().unwrap_or_default();
        !words[0].is_empty()
            && self.admits(words[0], &path)
            && self.matches_words(&words, Some(&path))
    }

    fn admits(&self, name: &str, path: &str) -> bool {
        self.hosts
            .iter()
            .rfind(|host| host.name == name)
            .is_none_or(|host| host.paths.iter().any(|listed| listed == path))
    }

    fn matches_words(&self, words: &[&str], resolved: Option<&str>) -> bool {
        let tables = self.built.policy.tables();
        let fits = |word: &Word, text: &str, is_program: bool| match word {
            Word::Literal(literal) if self.rule.canonical_matching => {
                fold(literal) == fold(text)
                    && resolved.filter(|_| is_program).is_none_or(|path| self.admits(literal, path))
            }
            Word::Literal(literal) => literal == text,
            pattern => self.built.patterns.get(pattern).is_some_and(|&id| {
                if tables.get(self.accept.rule).decision.restricts() {
                    tables.pattern_matches(id, text.as_bytes())
                } else {
                    tables.pattern_admits(id, text.as_bytes())
                }
            }),
        };
        let len = self.rule.pattern.len();
        let mut positions = self.rule.pattern.iter().zip(words).enumerate();
        words.len() >= len
            && positions.all(|(position, (choice, text))| {
                choice.iter().any(|word| fits(word, text, position == 0))
            })
            && (!self.rule.has_conditions() || conditions_hold(tables, self.accept, words, len))
    }
}
