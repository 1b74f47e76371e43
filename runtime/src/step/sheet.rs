//! The text, words and folders of one decision, which the follower and the judge both write on.
//!
//! Nothing on the sheet is changed or removed while anything refers to it, so a span stays valid for
//! as long as the verdict does.

use super::{
    Change, Feed,
    folders::{FolderSets, Folders},
    launch::Pending,
};
use crate::{
    path,
    word::{Shape, Span, Value, Word},
};

/// Work is counted in rough bytes. Loops, functions and nested shells revisit
/// text, so without a budget a short script could take exponential time.
const FUEL_PER_BYTE: usize = 48;
const BASE_FUEL: usize = 1 << 20;

/// Follows the script in the text, so that gaps and a few words need no copying.
const CONSTANTS: &[u8] = b"\0\xff/dev/fd/\xffcd.{}!-e";

/// Where `word` first is in [`CONSTANTS`].
const fn constant(word: &[u8]) -> (usize, usize) {
    let (mut start, mut len) = (0, 0);
    while len < word.len() {
        (start, len) =
            if CONSTANTS[start + len] == word[len] { (start, len + 1) } else { (start + 1, 0) };
    }
    (start, start + len)
}

/// A text that code comes from, by its position among the sheet's sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SourceId(u32);

impl SourceId {
    /// What is being decided.
    pub const SCRIPT: Self = Self(0);

    /// Its position among the sources that were found later.
    pub fn found(self) -> Option<usize> {
        (self.0 as usize).checked_sub(1)
    }
}

/// A range of bytes in one source, counted from that source's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub source: SourceId,
    pub span: Span,
}

#[derive(Debug, Default)]
pub(crate) struct Sheet {
    /// The script, followed by every string made from it.
    pub text: Vec<u8>,
    /// The parts of the text that were written as code, as opposed to made by expansion.
    sources: Vec<Span>,
    constants: usize,
    /// The words of every command.
    pub words: Vec<Value>,
    pub folders: FolderSets,
    pub launches: Vec<Pending>,
    /// Here-documents and here-strings.
    pub inputs: Vec<Value>,
    /// Each variable that is given a value, with that value.
    pub assignments: Vec<(Span, Value)>,
    /// The `NAME=value` words of the command that is being judged.
    pub own_assignments: Span<Value>,
    /// Its standard input, if that is redirected.
    pub feed: Feed,
    /// The words and inputs that are run as scripts.
    pub scripts: Vec<Span>,
    pub changes: Vec<Change>,
    /// How much more work may be done.
    pub fuel: usize,
}

impl Sheet {
    #[inline]
    pub fn clear(&mut self) {
        self.text.clear();
        self.sources.clear();
        self.words.clear();
        self.launches.clear();
        self.inputs.clear();
        self.assignments.clear();
        self.scripts.clear();
        self.changes.clear();
    }

    /// Takes the text so far as the script, which starts in the normalised `cwd`.
    #[inline]
    pub fn begin(&mut self, cwd: &[u8]) -> Span {
        let script = self.since(0);
        self.sources.push(script);
        (self.constants, self.fuel) = (script.len(), BASE_FUEL + FUEL_PER_BYTE * script.len());
        self.text.extend_from_slice(CONSTANTS);
        let cwd = self.append(cwd);
        self.folders.start(cwd);
        script
    }

    /// Adds code that has been found, and the work that it warrants.
    pub fn add_source(&mut self, code: &[u8]) -> (SourceId, Span) {
        // A byte between sources keeps an empty span at the end of one out of the next.
        self.text.push(b'\n');
        let text = self.append(code);
        self.sources.push(text);
        self.fuel += if self.fuel > 0 { FUEL_PER_BYTE * (code.len() + 16) } else { 0 };
        (SourceId(self.sources.len() as u32 - 1), text)
    }

    pub fn source(&self, source: SourceId) -> &[u8] {
        self.bytes(self.sources.get(source.0 as usize).copied().unwrap_or_default())
    }

    /// `None` for text that was made by expansion.
    #[inline]
    pub fn locate(&self, span: Span) -> Option<Location> {
        let position = match self.sources[..] {
            [_] => 0,
            _ => {
                self.sources.partition_point(|source| source.start <= span.start).checked_sub(1)?
            }
        };
        let Span { start, end, .. } = self.sources[position];
        (span.start <= span.end && span.end <= end).then_some(())?;
        let span = Span::new((span.start - start) as usize, (span.end - start) as usize);
        Some(Location { source: SourceId(position as u32), span })
    }

    /// Takes `amount` from the budget, and tells whether any is left.
    #[inline]
    pub fn spend(&mut self, amount: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(amount);
        self.fuel > 0
    }

    #[inline]
    pub fn word(&self, value: Value) -> Word<'_> {
        value.word(&self.text)
    }

    #[inline]
    pub fn bytes(&self, span: Span) -> &[u8] {
        span.of(&self.text)
    }

    pub fn append(&mut self, bytes: &[u8]) -> Span {
        self.text.extend_from_slice(bytes);
        self.since(self.text.len() - bytes.len())
    }

    /// Copies earlier text to the end.
    #[inline]
    pub fn repeat(&mut self, span: Span) {
        self.text.extend_from_within(span.range());
    }

    /// The text from `start` to the end.
    #[inline]
    pub fn since(&self, start: usize) -> Span {
        Span::new(start, self.text.len())
    }

    /// Adds the one word of a segment that is no command.
    pub fn push_word(&mut self, word: Value) -> Span<Value> {
        self.words.push(word);
        Span::new(self.words.len() - 1, self.words.len())
    }

    #[inline]
    fn constant(&self, (start, end): (usize, usize), shape: Shape) -> Value {
        Value { shape, ..Value::literal(Span::new(self.constants + start, self.constants + end)) }
    }

    /// A word of which nothing is known.
    pub fn anything(&self) -> Value {
        self.constant(const { constant(b"\0") }, Shape::ANY)
    }

    pub fn number(&self) -> Value {
        self.constant(const { constant(b"\xff") }, Shape::NUMBER)
    }

    /// The file that stands for another command's output.
    pub fn pipe_path(&self) -> Value {
        self.constant(const { constant(b"/dev/fd/\xff") }, Shape::NUMBER)
    }

    pub fn cd(&self) -> Value {
        self.constant(const { constant(b"cd") }, Shape::NONE)
    }

    /// The working folder's name for itself.
    pub fn here(&self) -> Value {
        self.constant(const { constant(b".") }, Shape::NONE)
    }

    /// The usual placeholder for a launcher's input.
    pub fn braces(&self) -> Value {
        self.constant(const { constant(b"{}") }, Shape::NONE)
    }

    /// The name of the parameter that holds the last job's id.
    pub fn last_job(&self) -> Value {
        self.constant(const { constant(b"!") }, Shape::NONE)
    }

    /// A name for the option `-e`, and one for the folders that `pushd` has left. No variable can have them.
    pub fn exit_on_error(&self) -> Span {
        self.constant(const { constant(b"-e") }, Shape::NONE).text
    }

    /// One for how far `shift` has moved the arguments.
    pub fn shifted(&self) -> Span {
        self.braces().text
    }

    pub fn folder_stack(&self) -> Span {
        self.constant(const { constant(b"cd.") }, Shape::NONE).text
    }

    pub fn home(&mut self, home: Option<&[u8]>) -> Value {
        match home {
            Some(home) => Value::literal(self.append(path::shown(home))),
            None => self.anything(),
        }
    }

    pub fn working_folder(&mut self, folders: Folders) -> Value {
        match self.folders.get(folders) {
            Some(&[folder]) if !folder.text().is_empty() => Value::literal(folder.text()),
            _ => Value { text: self.append(b"/\0"), source: 0, shape: Shape::ANY },
        }
    }

    /// The folders after changing from `folders` to `target`.
    pub fn change_folder(&mut self, folders: Folders, target: Value) -> Folders {
        if !target.is_literal() {
            return Folders::UNKNOWN;
        }
        let (changed, work) = self.folders.change(folders, target.text, &mut self.text);
        self.spend(work);
        changed
    }

    /// Every folder that is in either.
    pub fn join_folders(&mut self, a: Folders, b: Folders) -> Folders {
        let (joined, work) = self.folders.join(a, b, &self.text);
        self.spend(work);
        joined
    }

    /// The values one after another, with `separator` between them.
    pub fn concatenate(&mut self, values: &[Value], separator: &[u8]) -> Value {
        let start = self.text.len();
        let mut shape = Shape::NONE;
        for (position, value) in values.iter().enumerate() {
            if !self.spend(value.text.len() / 2) {
                return self.anything();
            }
            self.text.extend_from_slice(if position > 0 { separator } else { b"" });
            self.repeat(value.text);
            shape |= value.shape.without(
                Shape::MANY
                    | Shape::FRAGMENT
                    | Shape::FILE_NAME
                    | Shape::OPERAND.when(position > 0),
            );
        }
        Value {
            text: self.since(start),
            source: values.first().map_or(0, |value| value.source),
            shape,
        }
    }

    /// The path of `file` once it is put into `folder`.
    pub fn inside(&mut self, folder: Value, file: Value) -> Value {
        let text = self.bytes(file.text);
        let trimmed =
            file.text.take(text.iter().rposition(|&byte| byte != b'/').map_or(0, |at| at + 1));
        let name = trimmed.skip(trimmed.len() - path::basename(self.bytes(trimmed)).len());
        self.concatenate(&[folder, Value { text: name, ..file }], b"/")
    }

    /// The name in a `NAME=value` or `NAME+=value` word, and its value if that is all of it.
    pub fn split_assignment(&self, word: Value) -> (Span, Option<Value>) {
        let prefix = self.word(word).prefix();
        let len = prefix.iter().take_while(|&&byte| byte != b'=').count();
        if prefix[..len].ends_with(b"+") {
            return (word.text.take(len - 1), None);
        }
        let value = word.skip(len + 1);
        let shape = self.word(word).part(self.bytes(value.text)).shape.without(Shape::MANY);
        (word.text.take(len), Some(Value { shape, ..value }))
    }
}
