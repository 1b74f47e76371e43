//! `glob()` and `regex()` words, as DFAs with their fixed start and end beside them.

use execgate_runtime::build::tables::{Automaton, Id, Pattern, PatternKind};
use regex_syntax::hir::{
    Hir, HirKind, Literal,
    literal::{ExtractKind, Extractor},
};

use super::{Builder, determinize::automaton};
use crate::{diagnostic::Problem, limits::MAX_REGEX_BYTES, model::Word};

/// Any bytes at all, since an argument need not be UTF-8.
const ANYTHING: &str = "(?s-u:.*)";

/// Says what is wrong with a pattern's syntax, if anything.
pub(crate) fn check_pattern(word: &Word) -> Result<(), String> {
    if affixes(word).is_some() { Ok(()) } else { parse(word).map(drop) }
}

/// The two sides of a glob with one `*` and nothing else special, which needs no automaton.
fn affixes(word: &Word) -> Option<(&str, &str)> {
    let Word::Glob(glob) = word else { return None };
    glob.split_once('*')
        .filter(|(_, suffix)| !suffix.contains('*') && !glob.contains(['?', '[', '{', '\\']))
}

fn parse(word: &Word) -> Result<Hir, String> {
    let regex = match word {
        Word::Glob(glob) => glob_to_regex(glob)?,
        Word::Regex(regex) => regex.clone(),
        Word::Literal(_) | Word::Operand => return Ok(Hir::empty()),
    };
    regex_syntax::ParserBuilder::new().utf8(false).build().parse(&regex).map_err(
        |error| match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            other => other.to_string(),
        },
    )
}

/// The words that a pattern matches, if they are few.
pub(super) fn few_words(word: &Word) -> Option<Vec<String>> {
    let words = Extractor::new().limit_total(64).extract(&parse(word).ok()?);
    let words = words.literals().filter(|_| words.is_exact())?;
    words.iter().map(|word| String::from_utf8(word.as_bytes().to_vec()).ok()).collect()
}

/// For a pattern such as `--profile=*prod*`: the option, and a pattern for the value.
pub(super) fn split_value(word: &Word) -> Option<(String, Word)> {
    if let Word::Glob(glob) = word {
        let (name, value) = glob.split_once('=')?;
        let is_fixed = !name.contains(['*', '?', '[', '{', '\\']);
        return is_fixed.then(|| (name.to_owned(), Word::Glob(value.to_owned())));
    }
    let HirKind::Concat(mut parts) = parse(word).ok()?.into_kind() else { return None };
    let HirKind::Literal(Literal(start)) = parts[0].kind().clone() else { return None };
    let (name, rest) = start.split_at(start.iter().position(|&byte| byte == b'=')?);
    parts[0] = Hir::literal(&rest[1..]);
    Some((String::from_utf8(name.to_vec()).ok()?, Word::Regex(Hir::concat(parts).to_string())))
}

fn glob_to_regex(glob: &str) -> Result<String, String> {
    let mut regex = String::new();
    let literal =
        |regex: &mut String, c: char| regex_syntax::escape_into(c.encode_utf8(&mut [0; 4]), regex);
    let (mut chars, mut braces) = (glob.chars().peekable(), 0);
    while let Some(c) = chars.next() {
        match c {
            '*' => regex += ANYTHING,
            '?' => regex += "(?s:.)",
            '\\' => literal(&mut regex, chars.next().ok_or("it ends in a backslash")?),
            '{' if chars.peek() != Some(&'}') => {
                braces += 1;
                regex += "(?:";
            }
            ',' if braces > 0 => regex.push('|'),
            '}' if braces > 0 => {
                braces -= 1;
                regex.push(')');
            }
            '[' => {
                regex +=
                    if chars.next_if(|c| matches!(c, '!' | '^')).is_some() { "[^" } else { "[" };
                let mut is_first = true;
                loop {
                    match chars.next().ok_or("`[` is never closed")? {
                        ']' if !is_first => break,
                        '-' if !is_first && chars.peek() != Some(&']') => regex.push('-'),
                        '[' if chars.peek() == Some(&':') => {
                            return Err("named classes need regex()".to_owned());
                        }
                        member => literal(&mut regex, member),
                    }
                    is_first = false;
                }
                regex.push(']');
            }
            _ => literal(&mut regex, c),
        }
    }
    if braces > 0 { Err("`{` is never closed".to_owned()) } else { Ok(regex) }
}

impl Builder<'_> {
    pub(super) fn pattern(&mut self, word: &Word) -> Id<Pattern> {
        if let Some(&id) = self.patterns.get(word) {
            return id;
        }
        let pattern = match affixes(word) {
            Some((prefix, suffix)) => Pattern {
                prefix: self.text(prefix),
                suffix: self.text(suffix),
                ..Pattern::default()
            },
            None if *word == Word::Operand => {
                Pattern { kind: PatternKind::Operand, ..Pattern::default() }
            }
            None => self.automaton_pattern(word).unwrap_or_else(|reason| {
                let help =
                    "simplify it; counted repeats and Unicode classes such as \\w are costly";
                self.problems.push(
                    Problem::new(self.current.clone(), format!("invalid {word}: {reason}"))
                        .help(help),
                );
                self.steps += MAX_REGEX_BYTES;
                Pattern::default()
            }),
        };
        let id = self.out.push(pattern);
        self.patterns.insert(word.clone(), id);
        id
    }

    /// The text that every word of the pattern starts with.
    pub(super) fn fixed_start(&mut self, word: &Word) -> &[u8] {
        let id = self.pattern(word);
        self.out.text_at(self.out.get(id).prefix)
    }

    /// Whether a pattern matches `text`.
    pub(super) fn fits(&mut self, word: &Word, text: &str) -> bool {
        let id = self.pattern(word);
        match (Automaton::new(self.out.text_at(self.out.get(id).automaton)), affixes(word)) {
            (Some(dfa), _) => {
                dfa.advance(Automaton::START, text.as_bytes()).is_some_and(|end| dfa.accepts(end))
            }
            (_, Some((start, end))) => text.strip_prefix(start).is_some_and(|it| it.ends_with(end)),
            _ => !text.starts_with('-'),
        }
    }

    fn automaton_pattern(&mut self, word: &Word) -> Result<Pattern, String> {
        let hir = parse(word)?;
        let starts = Extractor::new().kind(ExtractKind::Prefix).extract(&hir);
        let ends = Extractor::new().kind(ExtractKind::Suffix).extract(&hir);
        let automaton = automaton(&hir)?;
        self.steps += automaton.len();
        Ok(Pattern {
            prefix: self.text(starts.longest_common_prefix().unwrap_or_default()),
            suffix: self.text(ends.longest_common_suffix().unwrap_or_default()),
            automaton: self.out.text(&automaton),
            kind: PatternKind::Automaton,
        })
    }
}
