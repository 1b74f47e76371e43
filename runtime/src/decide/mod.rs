//! Decide: follows a script as a shell would, without running it, and judges
//! each thing that it could do.
//!
//! One [`Walker`] does this. Its methods are grouped by subject: control flow
//! in [`walk`], words in [`expand`], a single command in [`command`], and so on.

mod arithmetic;
mod bindings;
mod braces;
mod builtins;
mod command;
mod declare;
mod disk;
mod expand;
mod fields;
mod files;
mod flow;
mod functions;
mod judge;
mod launch;
mod loops;
mod memory;
mod protect;
mod redirect;
mod segment;
mod trace;
mod variables;
mod walk;

pub(crate) use memory::{Lease, Memory};
pub use segment::{Exemption, SegmentKind};
pub(crate) use segment::{Intrusion, SegmentRecord};
pub(crate) use trace::{Route, Touch};

use std::path::Path;

use crate::{
    Access, Context, Decision, Effect, Flaw, MAX_DEPTH, MAX_SCRIPT_LEN, Policy, Shell,
    matcher::{HitKind, Presence},
    shell::Dialect,
    tables::RuleTraits,
    word::{Shape, Span, Value, Word},
};
use flow::Flow;

/// Work is counted in rough bytes. Loops, functions and nested shells revisit
/// text, so without a budget a short script could take exponential time.
const FUEL_PER_BYTE: usize = 48;
const BASE_FUEL: usize = 1 << 20;
const FUEL_PER_SEGMENT: usize = 32;

/// Follows the script in the text, so that gaps and a few words need no copying.
const CONSTANTS: &[u8; 17] = b"\0\xff/dev/fd/\xffcd.{}!";

/// Where a command's standard input comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Input {
    /// Whatever the host gives the script.
    Host,
    /// A pipe or a file.
    Unknown,
    /// A pipe from the command with these words.
    Piped(Span),
    /// The rest of the script that the shell is reading.
    Script,
    /// A here-document or here-string.
    Text(Value),
}

/// What is the same for all the code of one script, function call or nested shell.
#[derive(Clone, Copy, Debug)]
struct Scope {
    dialect: Dialect,
    input: Input,
    /// The shell reads this script from standard input.
    is_fed: bool,
    /// An allow spelled this code out, so that whatever no rule decides is allowed.
    is_spelled: bool,
    in_function: bool,
    /// `$1` and on, in [`Memory::words`], if they are known.
    arguments: Option<Span>,
    launcher: Option<Value>,
    /// The place in the script to show for code that has none of its own.
    origin: Span,
}

/// Changes that hold from here on, in every branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Lasting {
    /// Variables may change unseen, as in a trap, or refuse to.
    variables_unknown: bool,
    folder_unknown: bool,
    home_changed: bool,
    splitting_changed: bool,
    arguments_changed: bool,
    has_arrays: bool,
    /// `**` reaches any depth.
    globstar: bool,
    /// How many variables are read-only.
    frozen: u32,
    /// Standard output or error may be a file opened for reading.
    outputs_moved: bool,
}

struct Walker<'a> {
    layers: &'a [Policy],
    context: &'a Context,
    memory: &'a mut Memory,
    source_len: u32,
    scope: Scope,
    lasting: Lasting,
    flow: Flow,
    /// The flows at `break`, `continue` and `return`.
    jumps: Flow,
    /// The flows at expansions that can fail, after which bash goes on at the next line.
    aborts: Flow,
    depth: u32,
    fuel: usize,
    /// How many more bytes of loop bodies may be followed once per item.
    unrolling: usize,
    /// What the segment being judged does that no rule can allow.
    intrusion: Option<(Presence, Intrusion)>,
}

/// What a walk leaves behind.
pub(crate) struct Outcome {
    pub memory: Lease,
    pub source_len: usize,
    pub decision: Decision,
}

#[inline]
pub(crate) fn script(layers: &[Policy], script: &str, context: &Context) -> Outcome {
    match context.shell {
        Shell::Bash => script_for(Dialect::Bash, layers, script, context),
        Shell::Zsh => stricter_reading(layers, script, context),
    }
}

fn stricter_reading(layers: &[Policy], script: &str, context: &Context) -> Outcome {
    let strictness = |outcome: &Outcome| {
        let mut deciding =
            outcome.memory.segments.iter().filter(|it| it.decision == outcome.decision);
        (outcome.decision, deciding.any(|segment| segment.human_only))
    };
    let zsh = script_for(Dialect::Zsh, layers, script, context);
    // Only with variables and functions can bash do what the reading for zsh does not cover.
    if zsh.decision == Decision::Allow && zsh.memory.functions.is_empty() && !script.contains('$') {
        return zsh;
    }
    let for_zsh = strictness(&zsh);
    // Its buffers serve the next reading.
    drop(zsh);
    let bash = script_for(Dialect::Bash, layers, script, context);
    if strictness(&bash) >= for_zsh {
        bash
    } else {
        script_for(Dialect::Zsh, layers, script, context)
    }
}

fn script_for(dialect: Dialect, layers: &[Policy], script: &str, context: &Context) -> Outcome {
    let mut memory = Lease::take();
    let is_too_long = script.len() > MAX_SCRIPT_LEN;
    let kept = if is_too_long { &script[..script.floor_char_boundary(256)] } else { script };
    memory.tree.text.extend_from_slice(kept.as_bytes());
    run(layers, memory, context, |walker, source| {
        if is_too_long {
            return walker.unreadable(Flaw::TooLong, source);
        }
        // A shell given a NUL stops there, skips it or refuses, depending on how it gets the script.
        let readable = memchr::memchr(0, script.as_bytes()).map_or(source, |len| {
            walker.unreadable(Flaw::Ambiguous, source.skip(len));
            source.take(len)
        });
        walker.scope.dialect = dialect;
        walker.script(readable);
    })
}

pub(crate) fn argv<S: AsRef<str>>(layers: &[Policy], argv: &[S], context: &Context) -> Outcome {
    let mut memory = Lease::take();
    let Memory { tree, words, .. } = &mut *memory;
    let mut flaw = None;
    for word in argv.iter().map(|word| word.as_ref().as_bytes()) {
        if tree.text.len() + word.len() > MAX_SCRIPT_LEN {
            flaw = Some(Flaw::TooLong);
            break;
        }
        if !words.is_empty() {
            tree.text.push(b' ');
        }
        let len = memchr::memchr(0, word).inspect(|_| flaw = Some(Flaw::Ambiguous));
        words.push(Value::literal(tree.append(word).take(len.unwrap_or(word.len()))));
    }
    run(layers, memory, context, |walker, source| {
        if let Some(flaw) = flaw {
            walker.unreadable(flaw, source);
        }
        let words = Span::new(0, walker.memory.words.len());
        if !words.is_empty() {
            walker.run(command::Call {
                words,
                assignments: 0,
                source,
                spelled: 0,
                by: command::Caller::Program,
            });
        }
    })
}

/// With `recursive`, a folder stands for all that is in it.
pub(crate) fn file(
    layers: &[Policy],
    path: &Path,
    access: Access,
    recursive: bool,
    context: &Context,
) -> Outcome {
    let (mut memory, located) = (Lease::take(), context.locate(path));
    let bytes = located.as_os_str().as_encoded_bytes();
    memory.tree.text.extend_from_slice(&bytes[..bytes.len().min(MAX_SCRIPT_LEN)]);
    run(layers, memory, context, |walker, source| {
        if bytes.len() > MAX_SCRIPT_LEN {
            walker.unreadable(Flaw::TooLong, source);
        } else if bytes.contains(&0) {
            walker.unreadable(Flaw::Ambiguous, source);
        } else {
            let recursive = recursive && context.follows_symlinks && located.is_dir();
            walker.tool_file(Value::literal(source), access, recursive);
        }
    })
}

#[inline]
fn run(
    layers: &[Policy],
    mut memory: Lease,
    context: &Context,
    start: impl FnOnce(&mut Walker<'_>, Span),
) -> Outcome {
    let source = memory.tree.since(0);
    memory.tree.text.extend_from_slice(CONSTANTS);
    let cwd = memory.tree.append(&context.cwd);
    let flow = memory.flows.start(cwd);
    let mut walker = Walker {
        layers,
        context,
        memory: &mut memory,
        source_len: source.end,
        scope: Scope {
            dialect: Dialect::Bash,
            input: Input::Host,
            is_fed: false,
            is_spelled: false,
            in_function: false,
            arguments: None,
            launcher: None,
            origin: source,
        },
        lasting: Lasting::default(),
        flow,
        jumps: Flow::DEAD,
        aborts: Flow::DEAD,
        depth: 0,
        fuel: BASE_FUEL + FUEL_PER_BYTE * source.len(),
        unrolling: loops::MAX_UNROLLED_BYTES,
        intrusion: None,
    };
    start(&mut walker, source);
    walker.deferred_code();
    if walker.fuel == 0 {
        walker.unreadable(Flaw::TooComplex, source);
    }
    let decision = memory.segments.iter().map(|segment| segment.decision).max().unwrap_or_default();
    Outcome { memory, source_len: source.len(), decision }
}

impl Walker<'_> {
    /// Takes `amount` from the budget, and tells whether any is left.
    #[inline]
    fn spend(&mut self, amount: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(amount);
        self.fuel > 0
    }

    /// Runs `step` one level deeper, unless that is beyond a limit.
    #[inline]
    fn nested<T>(&mut self, source: Span, step: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth > MAX_DEPTH {
            self.unreadable(Flaw::TooDeep, source);
            return None;
        }
        if !self.spend(8) {
            return None;
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        Some(result)
    }

    #[inline]
    fn bytes(&self, span: Span) -> &[u8] {
        self.memory.tree.bytes(span)
    }

    #[inline]
    fn word(&self, value: Value) -> Word<'_> {
        value.word(&self.memory.tree.text)
    }

    /// A piece of [`CONSTANTS`].
    fn constant(&self, range: std::ops::Range<u32>, shape: Shape) -> Value {
        let text = Span { start: self.source_len + range.start, end: self.source_len + range.end };
        Value { text, source: text.start, shape }
    }

    fn anything(&self) -> Value {
        self.constant(0..1, Shape::ANY)
    }

    fn number(&self) -> Value {
        self.constant(1..2, Shape::NUMBER)
    }

    fn pipe_path(&self) -> Value {
        self.constant(2..11, Shape::NUMBER)
    }

    /// The place in the script to show for `source`.
    #[inline]
    fn locate(&self, source: Span) -> Span {
        if source.end <= self.source_len && source.start <= source.end {
            source
        } else {
            self.scope.origin
        }
    }

    /// A segment that nothing has decided yet. Hits and written files added from now on are its own.
    #[inline]
    fn segment(&self, kind: SegmentKind, source: Span, words: Span) -> SegmentRecord {
        let (hits, written) = (self.memory.hits.len(), self.memory.written.len());
        SegmentRecord {
            kind,
            source: self.locate(source),
            decision: Decision::Unmatched,
            human_only: false,
            intrusion: None,
            effect: Effect::Run,
            exemption: None,
            words,
            hits: Span::new(hits, hits),
            written: Span::new(written, written),
            launcher: self.scope.launcher,
        }
    }

    /// A segment that shows one word.
    fn segment_for(&mut self, kind: SegmentKind, source: Span, word: Value) -> SegmentRecord {
        self.memory.words.push(word);
        self.segment(kind, source, Span::new(self.memory.words.len() - 1, self.memory.words.len()))
    }

    /// Adds a segment, made as strict as its restrictions.
    #[inline(always)]
    fn add(&mut self, mut segment: SegmentRecord) {
        let memory = &mut *self.memory;
        segment.hits.end = memory.hits.len() as u32;
        segment.written.end = memory.written.len() as u32;
        if segment.decision == Decision::Unmatched
            && segment.exemption.is_none()
            && self.scope.is_spelled
        {
            segment.exemption = Some(Exemption::Spelled);
        }
        if segment.exemption.is_some() {
            (segment.decision, segment.effect) = (Decision::Allow, Effect::Read);
        }
        if !segment.written.is_empty() {
            segment.effect = segment.effect.max(Effect::Write);
        }
        if let Some((presence, intrusion)) = self.intrusion.take() {
            let is_certain = presence == Presence::Certain;
            segment.decision = if is_certain { Decision::Forbidden } else { Decision::Prompt };
            (segment.human_only, segment.intrusion) = (true, Some(intrusion));
        }
        for hit in segment.hits.of(&memory.hits) {
            let rule = self.layers[hit.layer as usize].tables.get(hit.rule);
            if rule.decision.restricts() {
                let is_guess = hit.kind == HitKind::Possible;
                segment.decision =
                    segment.decision.max(if is_guess { Decision::Prompt } else { rule.decision });
                segment.human_only |=
                    rule.decision == Decision::Forbidden || rule.traits.has(RuleTraits::HUMAN_ONLY);
            }
        }
        memory.segments.push(segment);
        self.spend(FUEL_PER_SEGMENT + segment.hits.len());
    }

    /// Adds a segment that needs no rule.
    #[inline(never)]
    fn add_local(&mut self, kind: SegmentKind, source: Span, word: Value) {
        let segment = self.segment_for(kind, source, word);
        self.add(SegmentRecord { exemption: Some(Exemption::Local), ..segment });
    }

    #[cold]
    fn unreadable(&mut self, flaw: Flaw, source: Span) {
        let mut segment = self.segment(SegmentKind::Unreadable(flaw), source, Span::default());
        if self.layers.iter().any(|layer| layer.tables.root.restricts) {
            (segment.decision, segment.human_only) = (Decision::Prompt, true);
        }
        if self
            .memory
            .segments
            .last()
            .is_none_or(|last| (last.kind, last.source) != (segment.kind, segment.source))
        {
            self.memory.segments.push(segment);
            self.spend(FUEL_PER_SEGMENT);
        }
    }
}
