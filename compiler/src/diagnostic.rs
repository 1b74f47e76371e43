//! Errors in rules, with the source that they are about.

use std::{collections::HashMap, fmt, ops::Range};

use execgate_runtime::printable;
use starlark::syntax::AstModule;
use starlark_syntax::syntax::ast::{ArgumentP, AstExpr, ExprP};
use unicode_width::UnicodeWidthStr;

use crate::{
    dialect::dialect,
    model::{File, Location, Rules},
};

/// How many bytes of a line are shown on each side of the start of an underline.
const CONTEXT_BYTES: usize = 100;

/// A message is cut after this many characters, since it may quote any value.
const MAX_MESSAGE_LEN: usize = 1000;

/// One line of some text, with part of it underlined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    /// The line's number, counted from 1.
    pub line: usize,
    /// Where the underline starts, in characters counted from 1.
    pub column: usize,
    /// The printable text before, in and after the underline.
    pub parts: [String; 3],
}

impl Excerpt {
    /// The first line of `span`, which is in `text` at or after `from`.
    fn new(text: &str, span: Range<usize>, from: &Location) -> Self {
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let between = text.get(from.span.start..start).unwrap_or_default();
        let line = from.line as usize + between.matches('\n').count();
        let column = text[line_start..start].chars().count() + 1;
        Self { line, column, parts: Self::parts(text, span) }
    }

    /// [`Excerpt::parts`] alone, at a cost that does not depend on the length of `text`.
    pub fn parts(text: &str, span: Range<usize>) -> [String; 3] {
        let start = text.floor_char_boundary(span.start);
        let from = text.floor_char_boundary(start.saturating_sub(CONTEXT_BYTES));
        let to = text.floor_char_boundary(start + CONTEXT_BYTES);
        let (before, rest) = (&text[from..start], &text[start..to]);
        let before = match before.rsplit_once('\n') {
            Some((_, line)) => printable(line).into_owned(),
            None => format!("{}{}", if from > 0 { "…" } else { "" }, printable(before)),
        };
        let line = rest.lines().next().unwrap_or_default();
        let (marked, after) =
            line.split_at(line.floor_char_boundary(span.end.saturating_sub(start)));
        let cut = if line.len() == rest.len() && to < text.len() { "…" } else { "" };
        [before, printable(marked).into_owned(), format!("{}{cut}", printable(after))]
    }

    /// The row of carets that goes under `parts`.
    pub fn underline(parts: &[String; 3]) -> String {
        format!("{}{}", " ".repeat(parts[0].width()), "^".repeat(parts[1].width().max(1)))
    }
}

/// One error in a rules file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// The file, if the error is in one.
    pub path: Option<String>,
    /// The source, if the error is at one place.
    pub excerpt: Option<Excerpt>,
    /// What to do about it.
    pub help: Option<String>,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", printable(&self.message))?;
        let margin =
            " ".repeat(self.excerpt.as_ref().map_or(1, |excerpt| excerpt.line.to_string().len()));
        if let Some(path) = &self.path {
            write!(f, "\n{margin}--> {}", printable(path))?;
        }
        if let Some(Excerpt { line, column, parts }) = &self.excerpt {
            write!(
                f,
                ":{line}:{column}\n{margin} |\n{line} | {}\n{margin} | {}",
                parts.concat(),
                Excerpt::underline(parts)
            )?;
        }
        self.help.iter().try_for_each(|help| write!(f, "\n{margin} = help: {}", printable(help)))
    }
}

/// Every error that was found, in the order of the files.
#[derive(Clone, Debug)]
pub struct Errors {
    diagnostics: Vec<Diagnostic>,
    is_exhaustion: bool,
}

impl Errors {
    pub(crate) fn new(rules: &Rules, mut problems: Vec<Problem>) -> Self {
        problems
            .sort_by_key(|problem| problem.location.as_ref().map(|at| (at.file, at.span.start)));
        problems.dedup();
        let is_exhaustion = problems.iter().any(|problem| problem.is_exhaustion);
        Self { diagnostics: describe(rules, problems), is_exhaustion }
    }

    /// The errors; there is at least one.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Whether evaluation ran out of steps, time or memory, so that trying again could do harm.
    pub fn is_exhaustion(&self) -> bool {
        self.is_exhaustion
    }
}

impl fmt::Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, diagnostic) in self.diagnostics.iter().enumerate() {
            write!(f, "{}{diagnostic}", if position == 0 { "" } else { "\n\nerror: " })?;
        }
        Ok(())
    }
}

impl std::error::Error for Errors {}

/// Looks up the source of each problem.
pub(crate) fn describe(rules: &Rules, problems: Vec<Problem>) -> Vec<Diagnostic> {
    let mut trees = HashMap::new();
    let describe = |problem: Problem| {
        let file = problem.location.as_ref().and_then(|location| rules.files.get(location.file));
        let excerpt = problem.location.as_ref().filter(|location| location.line > 0).zip(file).map(
            |(location, file)| {
                let narrowed = problem.argument.as_ref().and_then(|argument| {
                    let tree =
                        trees.entry(location.file).or_insert_with(|| parse(file)).as_ref()?;
                    argument.span_in(tree, &location.span)
                });
                Excerpt::new(&file.text, narrowed.unwrap_or(location.span.clone()), location)
            },
        );
        let mut message = problem.message;
        if let Some((end, _)) = message.char_indices().nth(MAX_MESSAGE_LEN) {
            message.replace_range(end.., "…");
        }
        Diagnostic {
            message,
            path: file.map(|file| file.path.clone()),
            excerpt,
            help: problem.help,
        }
    };
    problems.into_iter().map(describe).collect()
}

fn parse(file: &File) -> Option<AstModule> {
    AstModule::parse(&file.path, file.text.to_string(), &dialect()).ok()
}

/// An error before its source is looked up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Problem {
    /// Line 0 means the file as a whole.
    pub location: Option<Location>,
    pub argument: Option<Box<Argument>>,
    pub message: String,
    pub help: Option<String>,
    /// Evaluation ran out of steps, time or memory.
    pub is_exhaustion: bool,
}

impl Problem {
    pub fn new(location: Option<Location>, message: impl Into<String>) -> Self {
        Self { location, argument: None, message: message.into(), help: None, is_exhaustion: false }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn at(self, argument: Argument) -> Self {
        Self { argument: Some(argument.into()), ..self }
    }
}

/// The argument of a call that an error is about, and the item in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Argument {
    pub name: String,
    pub position: Option<usize>,
    pub item: Option<usize>,
}

impl Argument {
    /// Its bytes in the call at `call`, if it is written out there.
    fn span_in(&self, tree: &AstModule, call: &Range<usize>) -> Option<Range<usize>> {
        let mut found = None;
        tree.statement().visit_expr(|expr| self.search(expr, call, &mut found));
        found
    }

    fn search(&self, expr: &AstExpr, call: &Range<usize>, found: &mut Option<Range<usize>>) {
        let bytes =
            |expr: &AstExpr| expr.span.begin().get() as usize..expr.span.end().get() as usize;
        let span = bytes(expr);
        match &expr.node {
            _ if span.start > call.start || span.end < call.end => {}
            ExprP::Call(_, arguments) if span == *call => {
                let value = arguments.args.iter().enumerate().find_map(|(position, argument)| {
                    match &argument.node {
                        ArgumentP::Named(name, value) if name.node == self.name => Some(value),
                        ArgumentP::Positional(value) if Some(position) == self.position => {
                            Some(value)
                        }
                        _ => None,
                    }
                });
                *found = value.map(|value| match (&value.node, self.item) {
                    (ExprP::List(items), Some(item)) => bytes(items.get(item).unwrap_or(value)),
                    _ => bytes(value),
                });
            }
            _ => expr.visit_expr(|inner| self.search(inner, call, found)),
        }
    }
}
