//! The syntax tree, stored in preorder.

use crate::{
    bits::bits,
    word::{Span, Value},
};

#[derive(Debug, Default)]
pub(crate) struct Tree {
    pub nodes: Vec<Node>,
    /// Buffers that the parser reuses.
    pub(super) made: Vec<u8>,
    pub(super) heredocs: Vec<(usize, Span)>,
}

impl Tree {
    #[inline]
    pub fn node(&self, index: usize) -> Node {
        self.nodes[index]
    }

    /// The index after the node and everything inside it.
    #[inline]
    pub fn after(&self, index: usize) -> usize {
        self.nodes[index].after as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    pub flags: Flags,
    pub source: Span,
    /// A literal's value, a name, or a body: see [`Kind`].
    pub text: Span,
    pub after: u32,
    /// How a command is joined to the next in its list.
    pub join: Join,
    /// The descriptor of a redirection.
    pub descriptor: u8,
}

impl Node {
    /// The word that a `Literal` is.
    #[inline]
    pub fn value(&self) -> Value {
        Value { source: self.source.start, ..Value::literal(self.text) }
    }
}

/// What a node is. Any compound command's last children are its redirections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Commands.
    List,
    /// Assignments, words and redirections.
    Simple,
    /// A list.
    Subshell,
    /// A list.
    Group,
    /// Conditions and branches in turn, then perhaps an `else`.
    If,
    /// A condition and a body.
    While,
    /// Words and a body; the text is the variable.
    For,
    /// An `Arithmetic` for each of the three expressions, and a body.
    ArithmeticFor,
    /// A word, then patterns and lists.
    Case,
    /// A compound command; the text is its name.
    Function,
    /// The words of `[[ ]]`.
    Condition,
    /// The `Arithmetic` of `(( ))`.
    Calculation,
    /// The target word. A here-document has its body as text instead.
    Redirect(Redirect),
    /// Perhaps a `Subscript`, then a word or an `Array`; the text is the name.
    Assignment,
    /// Words, each perhaps after a `Subscript`.
    Array,
    /// A word that is its text and nothing else.
    Literal,
    /// A word made of the parts below.
    Word,
    Unquoted,
    Quoted,
    /// Bytes that depend on the locale.
    Unknown,
    /// Perhaps a `Subscript`, then the operator's word; the text is the name.
    Parameter(Operator),
    /// A list.
    Substitution,
    /// A list.
    ProcessSubstitution,
    /// The text is a script, not yet parsed.
    Backticks,
    /// Parts that make up an expression.
    Arithmetic,
    /// Parts that make up an expression, or `@` or `*`.
    Subscript,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Join {
    Semicolon,
    Newline,
    And,
    Or,
    Pipe,
    Background,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Redirect {
    Read,
    Write,
    Append,
    ReadWrite,
    /// `<&`
    DuplicateInput,
    /// `>&`
    DuplicateOutput,
    Heredoc,
    HereString,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Value,
    Length,
    /// `:-`
    Default,
    /// `:=`
    Assign,
    /// `:+`
    Alternative,
    /// `:?`
    Require,
    /// `#` and `##`
    TrimStart,
    /// `%` and `%%`
    TrimEnd,
    /// `:offset:length`
    Slice,
    /// `${!name}`
    Indirect,
    /// `@P`, and anything else that may run code.
    Evaluate,
    /// Yields other text, and runs nothing.
    Transform,
}

bits! {
    Flags {
        /// A part inside double quotes; a literal, or here-document, with any quoting.
        QUOTED = 0,
        /// Unquoted text with a wildcard, a brace or a tilde.
        EXPANDS = 1,
        /// A pipeline after `!`, or an `until`.
        NEGATED = 2,
        /// `+=`
        APPENDS = 3,
        /// `<<-`
        STRIPS_TABS = 4,
        /// A `name=value` argument of `export` or its kin.
        ASSIGNS = 5,
        /// A word of `[[ ]]` that is evaluated as arithmetic.
        NUMERIC = 6,
        /// A word of `[[ ]]` that names a variable.
        VARIABLE = 7,
        /// `$name`, not `${name}`.
        BARE = 8,
        /// A `for` without `in`.
        OVER_ARGUMENTS = 9,
        SELECT = 10,
        /// A command with redirections.
        REDIRECTED = 11,
        /// A `case` with `;&` or `;;&`.
        FALLS_THROUGH = 12,
    }
}
