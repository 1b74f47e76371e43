//! What a file may hold by now: what is on the disk, and what earlier steps have put there.

use std::io::Read;

use crate::{
    Context, Flaw, MAX_SCRIPT_LEN, Policy,
    disk::FileKind,
    path::{self, AbsolutePath},
    step::{Change, ChangeKind, Feed, Filling, Sheet},
    tables::{Key, SyntaxTraits},
    word::{ANY, NUMBER, Shape, Span, Value},
};

/// A file with more possible contents than this, or copied more often, may hold anything.
const MAX_VERSIONS: usize = 8;
/// After this many writes, a script may have changed any file.
const MAX_CHANGES: usize = 4096;
/// A NUL this early makes a file binary.
const HEAD_BYTES: u64 = 1024;

#[derive(Debug, Default)]
pub(crate) struct Versions {
    /// Oldest first. In each, [`ANY`] stands for what is not known.
    pub texts: Vec<Vec<u8>>,
    /// This many of the first are left only if a write fails.
    pub superseded: usize,
    /// Why it may hold anything else.
    pub flaw: Option<Flaw>,
    /// It is a compiled program, or another tool's output.
    pub is_binary: bool,
    /// It may differ from all of `texts`.
    pub is_edited: bool,
    pub is_written: bool,
}

impl Versions {
    pub fn is_missing(&self) -> bool {
        self.texts.is_empty() && self.flaw.is_none() && !self.is_binary
    }

    fn of_text(text: Value, sheet: &Sheet) -> Self {
        let is_gap =
            |byte: u8| byte == NUMBER || text.shape.has(Shape::GLOB) && matches!(byte, b'*' | b'?');
        let bytes =
            sheet.bytes(text.text).iter().map(|&byte| if is_gap(byte) { ANY } else { byte });
        Self { texts: vec![bytes.collect()], is_edited: !text.is_literal(), ..Self::default() }
    }

    fn unreadable(flaw: Flaw) -> Self {
        Self { flaw: Some(flaw), ..Self::default() }
    }

    fn put(&mut self, mut new: Self, appends: bool, is_sure: bool) {
        if appends
            && let Some(old) = self.texts.last().filter(|_| self.texts.len() > self.superseded)
        {
            new.texts.iter_mut().for_each(|text| *text = [old, &text[..]].concat());
            self.is_edited |= !is_sure;
            self.texts.truncate(self.texts.len() - usize::from(!new.texts.is_empty()));
        } else if is_sure && !appends {
            (self.superseded, self.flaw, self.is_binary) = (self.texts.len(), None, false);
        }
        self.texts.extend(new.texts.into_iter().skip(new.superseded));
        self.flaw = new.flaw.or(self.flaw);
        (self.is_binary, self.is_edited) =
            (self.is_binary || new.is_binary, self.is_edited || new.is_edited);
        if self.texts.len() > MAX_VERSIONS
            || self.texts.iter().any(|text| text.len() > MAX_SCRIPT_LEN)
        {
            *self = Self::unreadable(Flaw::TooComplex);
        }
    }
}

/// The writes of a script so far, beside the disk.
#[derive(Clone, Copy)]
pub(crate) struct History<'a> {
    pub sheet: &'a Sheet,
    pub context: &'a Context,
    pub layers: &'a [Policy],
}

/// How a change bears on a file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bearing {
    Exact,
    Possible,
}

impl History<'_> {
    /// Where `file` leads from the normalised `folder`.
    pub fn real(self, folder: &[u8], file: &[u8]) -> Option<AbsolutePath> {
        match self.context.follows_symlinks {
            true => self.context.resolve(folder, file),
            false => Some(AbsolutePath::default().join(folder).join(file)),
        }
    }

    pub fn versions(self, real: &AbsolutePath) -> Versions {
        self.before(real, self.sheet.changes.len(), &mut { MAX_VERSIONS })
    }

    /// Whether anything from the change at `first` on may give `real` other content.
    pub fn is_changed_since(self, real: &AbsolutePath, first: usize) -> bool {
        let mut later = self.sheet.changes.iter().skip(first);
        later.len() > MAX_CHANGES
            || later.any(|it| {
                !matches!(it.kind, ChangeKind::Removal) && self.bearing(it, real).is_some()
            })
    }

    /// Whether the command with these words prints what comes from the network.
    pub fn downloads(self, words: Span<Value>) -> bool {
        let words = words.of(&self.sheet.words).iter().map(|word| self.sheet.bytes(word.text));
        let name = words.into_iter().find(|word| !word.contains(&b'=')).map(path::basename);
        let name = Key::new(name.unwrap_or_default());
        self.layers.iter().map(|layer| &layer.tables).any(|tables| {
            let program = tables.get(tables.find(tables.root.programs, &name));
            tables.get(program.syntax).traits.has(SyntaxTraits::DOWNLOADS)
        })
    }

    fn before(self, real: &AbsolutePath, end: usize, copies: &mut usize) -> Versions {
        if end > MAX_CHANGES || *copies == 0 {
            return Versions::unreadable(Flaw::TooComplex);
        }
        *copies -= 1;
        let mut versions = self.on_disk(real);
        for (position, change) in self.sheet.changes[..end].iter().enumerate() {
            let Some(bearing) = self.bearing(change, real) else { continue };
            versions.is_written = true;
            match (change.kind, bearing) {
                (ChangeKind::Download(_), _) => versions.flaw = Some(Flaw::Downloaded),
                (ChangeKind::Edit | ChangeKind::Removal, _) | (_, Bearing::Possible) => {
                    versions.is_edited = true
                }
                (ChangeKind::Product, _) => versions.is_binary = true,
                (ChangeKind::Copy(source), _) => {
                    let source = self.real(b"", self.sheet.bytes(source));
                    let copy = source.map(|source| self.before(&source, position, copies));
                    versions.put(copy.unwrap_or(Versions::unreadable(Flaw::NoText)), false, false);
                }
                (ChangeKind::Fill(filling), _) => versions.put(
                    self.filled(filling, position, copies),
                    filling.appends,
                    filling.is_sure,
                ),
            }
        }
        versions
    }

    fn filled(self, filling: Filling, position: usize, copies: &mut usize) -> Versions {
        match (filling.content, self.sheet.folders.get(filling.folders)) {
            (Feed::Text(text), _) => Versions::of_text(text, self.sheet),
            (Feed::File(file), Some([folder]))
                if let Some(name) = self.sheet.word(file).known()
                    && let Some(source) = self.real(folder.of(&self.sheet.text), name) =>
            {
                self.before(&source, position, copies)
            }
            (Feed::Output(words), _) if self.downloads(words) => {
                Versions::unreadable(Flaw::Downloaded)
            }
            _ => Versions::unreadable(Flaw::UnknownScript),
        }
    }

    fn bearing(self, change: &Change, real: &AbsolutePath) -> Option<Bearing> {
        let word = self.sheet.word(change.path);
        let Some(named) = word.known().filter(|named| path::is_absolute(named)) else {
            let (start, name) = (word.prefix(), word.part(path::basename(word.bytes)));
            let folder = &start[..start.len() - path::basename(start).len()];
            let folder = path::is_absolute(folder).then(|| self.real(b"", folder)).flatten();
            let may_hold = word.shape.has(Shape::ANY)
                || folder.is_none_or(|it| path::within(real, &it).is_some());
            let is_named = path::components(real)
                .rev()
                .take(if change.recursive { usize::MAX } else { 1 })
                .any(|it| name.may_be(it));
            return (may_hold && is_named).then_some(Bearing::Possible);
        };
        let Some(written) = self.real(b"", named) else { return Some(Bearing::Possible) };
        let is_named_in = |words: Span<Value>| {
            let name = path::basename(real);
            words
                .of(&self.sheet.words)
                .iter()
                .any(|it| memchr::memmem::find(self.sheet.bytes(it.text), name).is_some())
        };
        match (path::within(real, &written)?, change.kind) {
            ([], _) => Some(Bearing::Exact),
            (_, ChangeKind::Download(words)) => is_named_in(words).then_some(Bearing::Possible),
            _ => change.recursive.then_some(Bearing::Possible),
        }
    }

    fn on_disk(self, real: &AbsolutePath) -> Versions {
        let (disk, native) = (self.context.disk(), path::as_native(real));
        if !self.context.follows_symlinks {
            return Versions::default();
        }
        let read = || {
            let (mut text, mut file) = (Vec::new(), disk.open(&native)?.take(HEAD_BYTES));
            text.reserve(HEAD_BYTES as usize);
            file.read_to_end(&mut text)?;
            let is_wide = crate::disk::is_wide(&text);
            if file.limit() == 0 && (is_wide || !text.contains(&0)) {
                file.set_limit(MAX_SCRIPT_LEN as u64);
                file.read_to_end(&mut text)?;
            }
            std::io::Result::Ok((text, is_wide))
        };
        match read() {
            Ok((text, _)) if text.len() > MAX_SCRIPT_LEN => Versions::unreadable(Flaw::TooLong),
            Ok((text, false)) if text.contains(&0) => {
                Versions { is_binary: true, ..Versions::default() }
            }
            Ok((text, _)) => Versions { texts: vec![text], ..Versions::default() },
            Err(error) if crate::judge::inquiry::is_absence(&error) => Versions::default(),
            Err(_) if disk.kind(&native).is_ok_and(|kind| kind == FileKind::Folder) => {
                Versions::default()
            }
            Err(_) => Versions::unreadable(Flaw::NoText),
        }
    }
}

/// One of [`Versions::texts`] as it was meant, with `gap` for what is not known.
pub(crate) fn plain_text(bytes: &[u8], gap: &str) -> String {
    let decoded = crate::disk::decode(bytes);
    let text =
        if decoded.contains('\r') { decoded.replace("\r\n", "\n") } else { decoded.into_owned() };
    if text.contains('\0') { text.replace('\0', gap) } else { text }
}
