//! make's functions.

use super::{Make, Setter, expand::find_outside, stem};
use crate::{
    shell::{self, GAP},
    tasks::{expand, joined},
};

/// Each with how many arguments it has at most.
#[rustfmt::skip]
const FUNCTIONS: [(&str, usize); 37] = [
    ("subst", 3), ("patsubst", 3), ("strip", 1), ("findstring", 2), ("filter", 2), ("filter-out", 2), ("sort", 1),
    ("word", 2), ("words", 1), ("wordlist", 3), ("firstword", 1), ("lastword", 1), ("dir", 1), ("notdir", 1),
    ("suffix", 1), ("basename", 1), ("addsuffix", 2), ("addprefix", 2), ("join", 2), ("wildcard", 1), ("realpath", 1),
    ("abspath", 1), ("if", 3), ("or", usize::MAX), ("and", usize::MAX), ("foreach", 3), ("call", usize::MAX),
    ("value", 1), ("eval", 1), ("origin", 1), ("flavor", 1), ("shell", 1), ("error", 1), ("warning", 1), ("info", 1),
    ("file", 2), ("let", 3),
];

/// How many of the arguments of an outer `call` an inner one hides.
const MAX_PARAMETERS: usize = 9;

pub(super) fn substitute(from: &str, to: &str, text: &str) -> String {
    each_word(text, |word| match stem(from, word) {
        Some(stem) if from.contains('%') => Some(to.replacen('%', stem, 1)),
        Some(_) => Some(to.to_owned()),
        // Whatever it is, it is most likely meant to fit.
        None if word == shell::gap() && from.contains('%') => Some(to.replacen('%', word, 1)),
        None => Some(word.to_owned()),
    })
}

fn each_word(text: &str, change: impl FnMut(&str) -> Option<String>) -> String {
    Vec::from_iter(text.split_whitespace().filter_map(change)).join(" ")
}

impl Make<'_, '_> {
    /// `None` if there is no such function.
    pub(super) fn function(&mut self, name: &str, mut rest: &str) -> Option<String> {
        let (_, most) = FUNCTIONS.into_iter().find(|(own, _)| *own == name)?;
        let mut raw = Vec::new();
        while let Some(at) = (raw.len() + 1 < most).then(|| find_outside(rest, b",")).flatten() {
            raw.push(&rest[..at]);
            rest = &rest[at + 1..];
        }
        raw.push(rest);
        Some(self.lazy_function(name, &raw).unwrap_or_else(|| {
            let arguments = Vec::from_iter(raw.iter().map(|it| self.expand(it)));
            self.eager_function(name, &Vec::from_iter(arguments.iter().map(String::as_str)))
                .unwrap_or_else(shell::gap)
        }))
    }

    fn is_filled(&mut self, text: &str) -> bool {
        match text.trim() {
            "" => false,
            text => !text.chars().all(|c| c == GAP || c == ' ') || self.choose(),
        }
    }

    /// Those that expand only some of their arguments.
    fn lazy_function(&mut self, name: &str, raw: &[&str]) -> Option<String> {
        Some(match (name, raw) {
            ("if", [test, branches @ ..]) => {
                let test = self.expand(test);
                let branch = branches.get(usize::from(!self.is_filled(&test)));
                self.expand(branch.unwrap_or(&""))
            }
            ("or" | "and", _) => {
                let mut last = String::new();
                for text in raw {
                    last = self.expand(text.trim());
                    let is_filled = self.is_filled(&last);
                    last.truncate(if is_filled { last.len() } else { 0 });
                    if is_filled == (name == "or") {
                        break;
                    }
                }
                last
            }
            ("foreach", [variable, list, body]) => {
                let (variable, list) = (self.expand(variable).trim().to_owned(), self.expand(list));
                each_word(&list, |word| {
                    Some(self.with_locals([(variable.clone(), word.to_owned())], |make| {
                        make.expand(body)
                    }))
                })
            }
            _ => return None,
        })
    }

    /// `None` if its value is not known.
    fn eager_function(&mut self, name: &str, arguments: &[&str]) -> Option<String> {
        let folder = &self.reader.call.folder;
        let is_known = !arguments.iter().any(|it| it.contains(GAP));
        let number = |text: &str| text.trim().parse::<usize>().ok().filter(|_| is_known);
        let suffix_at = |word: &str| word.rfind('.').filter(|&at| !word[at..].contains('/'));
        // Several of these can give the product of their arguments' lengths.
        let work = match (name, arguments) {
            ("filter" | "filter-out", [a, b]) => a.len().saturating_mul(b.len()) / 1024,
            ("subst" | "patsubst" | "addprefix" | "addsuffix", [.., a, b]) => {
                a.len().saturating_mul(b.len()) / 16
            }
            _ => 0,
        };
        self.reader.spend(work).then_some(())?;
        Some(match (name, arguments) {
            ("subst", ["", to, text]) => format!("{text}{to}"),
            ("subst", [from, to, text]) => text.replace(from, to),
            ("patsubst", [from, to, text]) => substitute(from.trim(), to.trim(), text),
            ("strip", [text]) => each_word(text, |word| Some(word.to_owned())),
            ("findstring", [wanted, text]) if text.contains(wanted) => wanted.to_string(),
            ("findstring", _) if is_known => String::new(),
            ("filter" | "filter-out", [patterns, text]) if !patterns.contains(GAP) => {
                each_word(text, |word| {
                    let fits =
                        patterns.split_whitespace().any(|pattern| stem(pattern, word).is_some());
                    (fits == (name == "filter") || word.contains(GAP)).then(|| word.to_owned())
                })
            }
            ("filter-out", [_, text]) => text.to_string(),
            ("sort", [text]) => {
                Vec::from_iter(std::collections::BTreeSet::from_iter(text.split_whitespace()))
                    .join(" ")
            }
            ("words", [text]) if is_known => text.split_whitespace().count().to_string(),
            ("word", [at, text]) => text
                .split_whitespace()
                .nth(number(at)?.checked_sub(1)?)
                .unwrap_or_default()
                .to_owned(),
            ("wordlist", [from, to, text]) => Vec::from_iter(
                text.split_whitespace().take(number(to)?).skip(number(from)?.checked_sub(1)?),
            )
            .join(" "),
            ("firstword", [text]) => text.split_whitespace().next().unwrap_or_default().to_owned(),
            ("lastword", [text]) => {
                text.split_whitespace().next_back().unwrap_or_default().to_owned()
            }
            ("dir", [text]) => each_word(text, |word| {
                Some(
                    word.rfind('/')
                        .map_or(if is_known { "./" } else { "\0/" }, |at| &word[..=at])
                        .to_owned(),
                )
            }),
            ("notdir", [text]) => {
                each_word(text, |word| word.rsplit('/').next().map(str::to_owned))
            }
            ("suffix", [text]) if is_known => {
                each_word(text, |word| Some(word[suffix_at(word)?..].to_owned()))
            }
            ("basename", [text]) => each_word(text, |word| {
                Some(word[..suffix_at(word).unwrap_or(word.len())].to_owned())
            }),
            ("addsuffix", [end, text]) => each_word(text, |word| Some(format!("{word}{end}"))),
            ("addprefix", [start, text]) => each_word(text, |word| Some(format!("{start}{word}"))),
            ("join", [a, b]) => {
                let mut ends = b.split_whitespace();
                let joined =
                    each_word(a, |word| Some(format!("{word}{}", ends.next().unwrap_or_default())));
                ends.fold(joined, |all, end| format!("{all} {end}"))
            }
            ("wildcard", [text]) if is_known && !text.contains(['$', '~']) => {
                each_word(text, |word| {
                    Some(expand(self.reader, folder, word).join(" ")).filter(|it| !it.is_empty())
                })
            }
            ("abspath" | "realpath", [text]) if is_known && !text.contains('$') => {
                each_word(text, |word| {
                    let path = joined(folder, word);
                    Some(
                        if name == "abspath" { path } else { path.canonicalize().ok()? }
                            .to_string_lossy()
                            .into_owned(),
                    )
                })
            }
            ("call", [function, values @ ..]) => {
                let values = (1..).zip(
                    values
                        .iter()
                        .copied()
                        .chain([""; MAX_PARAMETERS])
                        .take(values.len().max(MAX_PARAMETERS)),
                );
                self.with_locals(
                    values.map(|(at, value)| (at.to_string(), value.to_owned())),
                    |make| make.value(function.trim()),
                )
            }
            ("value", [variable]) => {
                self.definition(variable.trim()).map(|it| it.text.to_string()).unwrap_or_default()
            }
            ("origin", [variable]) => match self.definition(variable.trim()).map(|it| it.setter) {
                None => "undefined",
                Some(Setter::Default) => "default",
                Some(Setter::Environment) => return None,
                Some(Setter::File) => "file",
                Some(Setter::Command) => "command line",
                Some(Setter::Override) => "override",
            }
            .to_owned(),
            ("eval", [text]) => {
                self.nested(|make| make.parse(text));
                String::new()
            }
            ("shell", [script]) if script.trim() == "pwd" => folder.to_string_lossy().into_owned(),
            ("shell", [script]) if script.trim() == "git rev-parse --show-toplevel" => folder
                .ancestors()
                .find(|it| it.join(".git").exists())?
                .to_string_lossy()
                .into_owned(),
            ("shell", [script]) => {
                self.add(script);
                // Wherever the program is, it has this name.
                let name = ["which ", "command -v "]
                    .iter()
                    .find_map(|start| script.trim().strip_prefix(start))?;
                format!("\"{GAP}\"/{}", name.split_whitespace().next()?)
            }
            ("file", [target, ..]) => {
                let name = target.trim().trim_start_matches(['>', '<']);
                self.add(&format!(
                    "{} {}",
                    target.trim().strip_suffix(name)?,
                    shell::word(name.trim())
                ));
                (!target.contains('<')).then(String::new)?
            }
            ("error" | "warning" | "info", _) => String::new(),
            _ => return None,
        })
    }
}
