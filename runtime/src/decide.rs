//! One decision: a follower, a judge, and the memory that both reuse.
//!
//! This is the only place where the two meet. A thread keeps the buffers of its last dropped verdict,
//! so that deciding does not allocate.

use std::{cell::Cell, ops::Deref, path::Path, sync::LazyLock};

use crate::{
    Access, Context, Decision, Flaw, MAX_SCRIPT_LEN, Policy, Shell,
    disk::Selection,
    follow::{self, Follower, Setting},
    judge::{self, Record, StackJudge},
    step::{Dialect, Judge, Sheet, Site},
    word::{Span, Value},
};

/// Buffers that grew past this many bytes of text, or words, are freed rather than kept.
const MAX_KEPT: usize = 1 << 16;

/// How much of a script that is too long is kept, to show.
const SHOWN_OF_TOO_LONG: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Memory {
    pub sheet: Sheet,
    pub record: Record,
    follower: follow::Memory,
    judge: judge::Memory,
}

thread_local! {
    static SPARE: Cell<Option<Box<Memory>>> = const { Cell::new(None) };
}

/// What a decision leaves behind. Its buffers go back to the thread when it is dropped.
pub(crate) struct Outcome {
    /// `None` only while it is dropped.
    memory: Option<Box<Memory>>,
    pub decision: Decision,
}

impl Outcome {
    #[inline]
    fn of(memory: Box<Memory>) -> Self {
        let decisions = memory.record.segments.iter().map(|segment| segment.decision);
        Self { decision: decisions.max().unwrap_or_default(), memory: Some(memory) }
    }

    fn strictness(&self) -> (Decision, bool) {
        let mut deciding = self.record.segments.iter().filter(|it| it.decision == self.decision);
        (self.decision, deciding.any(|segment| segment.human_only))
    }
}

impl Drop for Outcome {
    #[inline]
    fn drop(&mut self) {
        let memory = self
            .memory
            .take()
            .filter(|it| it.sheet.text.len().max(it.sheet.words.len()) <= MAX_KEPT);
        // While the thread is ending there is nowhere to keep them, and they are freed.
        let _ = SPARE.try_with(|spare| spare.set(memory));
    }
}

impl Deref for Outcome {
    type Target = Memory;

    #[inline]
    fn deref(&self) -> &Memory {
        static EMPTY: LazyLock<Memory> = LazyLock::new(Memory::default);
        self.memory.as_deref().unwrap_or_else(|| &EMPTY)
    }
}

#[inline]
fn blank_memory() -> Box<Memory> {
    let mut memory = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
    memory.sheet.clear();
    memory.record.clear();
    memory.follower.clear();
    memory
}

#[inline]
pub(crate) fn script(layers: &[Policy], script: &str, context: &Context) -> Outcome {
    match context.shell {
        Shell::Bash => script_for(Dialect::Bash, layers, script, context),
        Shell::Zsh => stricter_reading(layers, script, context),
    }
}

fn stricter_reading(layers: &[Policy], script: &str, context: &Context) -> Outcome {
    let zsh = script_for(Dialect::Zsh, layers, script, context);
    // Only with variables and functions can bash do what the reading for zsh does not cover.
    if zsh.decision == Decision::Allow && !zsh.follower.has_functions() && !script.contains('$') {
        return zsh;
    }
    let for_zsh = zsh.strictness();
    // Its buffers serve the next reading.
    drop(zsh);
    let bash = script_for(Dialect::Bash, layers, script, context);
    if bash.strictness() >= for_zsh {
        bash
    } else {
        script_for(Dialect::Zsh, layers, script, context)
    }
}

#[inline]
fn setting(context: &Context) -> Setting<'_> {
    let (home, temporary) = (context.anchors.home.as_deref(), context.temporary.as_deref());
    Setting { home, temporary, can_exit_on_error: context.can_exit_on_error }
}

fn script_for(dialect: Dialect, layers: &[Policy], script: &str, context: &Context) -> Outcome {
    let (mut memory, is_too_long) = (blank_memory(), script.len() > MAX_SCRIPT_LEN);
    let Memory { sheet, record, follower, judge } = &mut *memory;
    let kept =
        if is_too_long { &script[..script.floor_char_boundary(SHOWN_OF_TOO_LONG)] } else { script };
    sheet.append(kept.as_bytes());
    let (source, mut judge) =
        (sheet.begin(&context.cwd), StackJudge::new(layers, context, record, judge));
    if is_too_long {
        judge.unreadable(sheet, Flaw::TooLong, &Site::alone(source));
    } else {
        Follower::new(sheet, follower, judge, source, setting(context)).follow_script(dialect);
    }
    Outcome::of(memory)
}

pub(crate) fn argv<S: AsRef<str>>(layers: &[Policy], argv: &[S], context: &Context) -> Outcome {
    let mut memory = blank_memory();
    let Memory { sheet, record, follower, judge } = &mut *memory;
    let mut flaw = None;
    for word in argv.iter().map(|word| word.as_ref().as_bytes()) {
        if sheet.text.len() + word.len() > MAX_SCRIPT_LEN {
            flaw = Some(Flaw::TooLong);
            break;
        }
        if !sheet.words.is_empty() {
            sheet.text.push(b' ');
        }
        let len = memchr::memchr(0, word).inspect(|_| flaw = Some(Flaw::Ambiguous));
        let text = sheet.append(word).take(len.unwrap_or(word.len()));
        sheet.words.push(Value::literal(text));
    }
    let (source, mut judge) =
        (sheet.begin(&context.cwd), StackJudge::new(layers, context, record, judge));
    if let Some(flaw) = flaw {
        judge.unreadable(sheet, flaw, &Site::alone(source));
    }
    Follower::new(sheet, follower, judge, source, setting(context)).follow_words();
    Outcome::of(memory)
}

#[cfg(feature = "session")]
pub(crate) fn call(layers: &[Policy], call: &crate::calls::Call<'_>, context: &Context) -> Outcome {
    let mut memory = blank_memory();
    let Memory { sheet, record, judge, .. } = &mut *memory;
    let title =
        call.server.map_or(call.name.to_owned(), |server| format!("{server}/{}", call.name));
    sheet.append(title.as_bytes());
    let source = sheet.begin(&context.cwd);
    StackJudge::new(layers, context, record, judge).call(
        sheet,
        call,
        Value::literal(source),
        &Site::alone(source),
    );
    Outcome::of(memory)
}

/// What a folder stands for when a file tool is given one.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(
    not(feature = "session"),
    expect(dead_code, reason = "only the gate lists and searches")
)]
pub(crate) enum Extent<'a> {
    Itself,
    /// All that is in it.
    Whole,
    Picked(&'a Selection),
}

/// A file tool's step needs no follower.
pub(crate) fn file(
    layers: &[Policy],
    path: &Path,
    access: Access,
    extent: Extent<'_>,
    context: &Context,
) -> Outcome {
    let (mut memory, located) = (blank_memory(), context.locate(path));
    let Memory { sheet, record, judge, .. } = &mut *memory;
    let bytes = located.as_os_str().as_encoded_bytes();
    sheet.append(&bytes[..bytes.len().min(MAX_SCRIPT_LEN)]);
    let (source, mut judge): (Span, _) =
        (sheet.begin(&context.cwd), StackJudge::new(layers, context, record, judge));
    let site = Site::alone(source);
    if bytes.len() > MAX_SCRIPT_LEN {
        judge.unreadable(sheet, Flaw::TooLong, &site);
    } else if bytes.contains(&0) {
        judge.unreadable(sheet, Flaw::Ambiguous, &site);
    } else {
        let recursive = !matches!(extent, Extent::Itself)
            && context.follows_symlinks
            && context.disk().is_folder(&located);
        let selection = if let Extent::Picked(selection) = extent { Some(selection) } else { None };
        judge.tool_file(sheet, Value::literal(source), access, (recursive, selection), &site);
    }
    if sheet.fuel == 0 {
        judge.unreadable(sheet, Flaw::TooComplex, &site);
    }
    drop(judge);
    Outcome::of(memory)
}
