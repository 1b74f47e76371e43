//! The reserved words.

use super::Vocabulary;

/// What ended a list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum End {
    #[default]
    Input,
    Parenthesis,
    /// `;;`
    Arm,
    /// `;&` or `;;&`
    OpenArm,
    Then,
    Elif,
    Else,
    Fi,
    Do,
    Done,
    Esac,
    Brace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keyword {
    If,
    While,
    Until,
    For,
    Select,
    Case,
    Brace,
    Condition,
    Function,
    Coproc,
    Bang,
    Time,
    Misplaced,
    /// Not reserved, but its arguments may be assignments.
    Declaration,
    End(End),
}

pub(super) static KEYWORDS: Vocabulary<Keyword> = Vocabulary::new(&[
    (b"if", Keyword::If),
    (b"while", Keyword::While),
    (b"until", Keyword::Until),
    (b"for", Keyword::For),
    (b"select", Keyword::Select),
    (b"case", Keyword::Case),
    (b"{", Keyword::Brace),
    (b"[[", Keyword::Condition),
    (b"function", Keyword::Function),
    (b"coproc", Keyword::Coproc),
    (b"!", Keyword::Bang),
    (b"time", Keyword::Time),
    (b"in", Keyword::Misplaced),
    (b"]]", Keyword::Misplaced),
    (b"then", Keyword::End(End::Then)),
    (b"elif", Keyword::End(End::Elif)),
    (b"else", Keyword::End(End::Else)),
    (b"fi", Keyword::End(End::Fi)),
    (b"do", Keyword::End(End::Do)),
    (b"done", Keyword::End(End::Done)),
    (b"esac", Keyword::End(End::Esac)),
    (b"}", Keyword::End(End::Brace)),
    (b"export", Keyword::Declaration),
    (b"declare", Keyword::Declaration),
    (b"typeset", Keyword::Declaration),
    (b"local", Keyword::Declaration),
    (b"readonly", Keyword::Declaration),
]);
