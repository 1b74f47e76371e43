//! A matcher of Codex's design: hash the first word, scan that program's rules, return owned matches.

use std::collections::HashMap;

use execgate_compiler::model::{Rules, Subject};
use execgate_runtime::Decision;

struct ScannedRule {
    rest: Vec<Vec<String>>,
    decision: Decision,
    justification: Option<String>,
}

/// A rule that matched.
#[derive(Debug)]
pub struct OwnedMatch {
    /// The words that it covers.
    pub prefix: Vec<String>,
    /// Its decision.
    pub decision: Decision,
    /// Its reason.
    pub justification: Option<String>,
}

/// Rules by their first word.
pub struct Scanner(HashMap<String, Vec<ScannedRule>>);

impl Scanner {
    /// Takes the literal patterns of `rules`.
    pub fn new(rules: &Rules) -> Self {
        let mut programs: HashMap<_, Vec<_>> = HashMap::new();
        for rule in &rules.rules {
            let Subject::Command(command) = &rule.subject else { continue };
            let words = command.pattern.iter().map(|choice| {
                choice.iter().filter_map(|word| word.literal().map(str::to_owned)).collect()
            });
            let words: Vec<Vec<String>> = words.collect();
            for program in &words[0] {
                let rule = ScannedRule {
                    rest: words[1..].to_vec(),
                    decision: rule.decision,
                    justification: rule.justification.clone(),
                };
                programs.entry(program.clone()).or_default().push(rule);
            }
        }
        Self(programs)
    }

    /// The strictest decision, and every match.
    pub fn check(&self, argv: &[String]) -> (Decision, Vec<OwnedMatch>) {
        let rules = argv.first().and_then(|program| self.0.get(program)).into_iter().flatten();
        let fits = |rule: &&ScannedRule| {
            argv.len() > rule.rest.len()
                && rule.rest.iter().zip(&argv[1..]).all(|(choice, word)| choice.contains(word))
        };
        let own = |rule: &ScannedRule| OwnedMatch {
            prefix: argv[..=rule.rest.len()].to_vec(),
            decision: rule.decision,
            justification: rule.justification.clone(),
        };
        let matches: Vec<_> = rules.filter(fits).map(own).collect();
        (matches.iter().map(|found| found.decision).max().unwrap_or_default(), matches)
    }
}
