//! A bound on nesting, checked before parsing: Starlark's parser and compiler
//! recurse once per bracket, block and chained operator.

use starlark::codemap::CodeMap;
use starlark_syntax::lexer::{Lexer, Token};

use crate::{diagnostic::Problem, limits::MAX_NESTING, model::Location};

/// The levels that one open bracket or block has added.
#[derive(Clone, Copy, Default)]
struct Level {
    /// Operators since the last comma.
    operators: usize,
    /// Keywords that a comma does not end, since the statement began.
    clauses: usize,
    /// The `elif`s of the current `if`.
    branches: usize,
}

pub(super) fn check(text: &str, file: usize) -> Result<(), Problem> {
    if text.len() <= MAX_NESTING {
        return Ok(());
    }
    let (mut outer, mut level, mut depth) = (Vec::new(), Level::default(), 0);
    let mut starts_line = true;
    let codemap = CodeMap::new(String::new(), text.to_owned());
    // The parser reports what the lexer cannot read, and goes no further.
    for (start, token, end) in
        Lexer::new(text, &crate::dialect::dialect(), codemap.clone()).map_while(Result::ok)
    {
        if starts_line
            && !matches!(
                token,
                Token::Elif
                    | Token::Else
                    | Token::Indent
                    | Token::Dedent
                    | Token::Newline
                    | Token::Comment(_)
            )
        {
            level.branches = 0;
        }
        starts_line =
            matches!(token, Token::Newline | Token::Indent | Token::Dedent | Token::Comment(_));
        match token {
            Token::OpeningRound
            | Token::OpeningSquare
            | Token::OpeningCurly
            | Token::FStringExprStart
            | Token::Indent => {
                level.operators += 1;
                depth += level.total();
                outer.push(std::mem::take(&mut level));
            }
            Token::ClosingRound
            | Token::ClosingSquare
            | Token::ClosingCurly
            | Token::FStringExprEnd
            | Token::Dedent => {
                level = outer.pop().unwrap_or_default();
                depth -= level.total();
                if token == Token::Dedent {
                    level.operators = 0;
                }
            }
            Token::Comma => level.operators = 0,
            Token::Newline | Token::Semicolon => (level.operators, level.clauses) = (0, 0),
            Token::Elif => level.branches += 1,
            Token::Lambda | Token::For => level.clauses += 1,
            Token::Identifier(_)
            | Token::String(_)
            | Token::Bytes(_)
            | Token::Int(_)
            | Token::Float(_)
            | Token::Comment(_) => {}
            _ => level.operators += 1,
        }
        if depth + level.total() > MAX_NESTING {
            let line = text[..start].bytes().filter(|&byte| byte == b'\n').count() as u32 + 1;
            let message = format!(
                "brackets or chained operators nest deeper than the limit of {MAX_NESTING} levels"
            );
            return Err(Problem::new(Some(Location { file, span: start..end, line }), message)
                .help("split the expression, or build the value in a loop"));
        }
    }
    Ok(())
}

impl Level {
    fn total(self) -> usize {
        self.operators + self.clauses + self.branches
    }
}
