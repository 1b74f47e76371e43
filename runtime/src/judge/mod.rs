//! Judging each step of a script against a stack of policies.
//!
//! The judge knows rules and programs' arguments, and no shell's syntax. Each step becomes one segment
//! of the [`Record`]. A segment starts as unmatched. It is allowed only where an allow is proved or the
//! step needs none, and then every restriction that is recognised makes it stricter. Nothing makes a
//! segment looser again, so the order of rules and of layers never matters.
//!
//! [`command`] holds a command against each layer, through [`matcher`]. [`operands`] finds the files
//! that it names, and [`files`] holds each against the path rules, and through [`links`] against where it
//! really leads. [`protect`] adds what no rule can allow.

mod command;
mod files;
mod hearing;
mod links;
pub(crate) mod matcher;
mod operands;
mod protect;
mod record;
mod trace;
mod variables;

pub(crate) use record::{Intrusion, Record, SegmentRecord};
#[cfg(feature = "session")]
pub(crate) use record::{Route, Touch};

use crate::{
    Access, Context, Decision, Effect, Exemption, Flaw, Policy, SegmentKind,
    step::{Invocation, Judge, Judged, Mark, Reach, Sheet, Site},
    tables::Key,
    word::{Span, Value},
};
use hearing::Hearing;
pub(crate) use hearing::Memory;
use matcher::Matcher;

pub(crate) struct StackJudge<'a> {
    layers: &'a [Policy],
    context: &'a Context,
    record: &'a mut Record,
    memory: &'a mut Memory,
}

impl<'a> StackJudge<'a> {
    #[inline]
    pub fn new(
        layers: &'a [Policy],
        context: &'a Context,
        record: &'a mut Record,
        memory: &'a mut Memory,
    ) -> Self {
        Self { layers, context, record, memory }
    }

    #[inline(always)]
    fn hear<'h>(&'h mut self, sheet: &'h mut Sheet, site: &'h Site) -> Hearing<'h> {
        Hearing {
            layers: self.layers,
            context: self.context,
            record: self.record,
            memory: self.memory,
            sheet,
            site,
        }
    }

    /// What a file tool does to the absolute `path`.
    pub fn tool_file(
        &mut self,
        sheet: &mut Sheet,
        path: Value,
        access: Access,
        recursive: bool,
        site: &Site,
    ) {
        self.hear(sheet, site).tool_file(path, access, recursive);
    }
}

impl Judge for StackJudge<'_> {
    #[inline]
    fn command(
        &mut self,
        sheet: &mut Sheet,
        command: Invocation,
        exemption: Option<Exemption>,
        site: &Site,
    ) -> Judged {
        self.hear(sheet, site).command(command, exemption)
    }

    fn bare_launcher(&mut self, sheet: &mut Sheet, words: Span<Value>, site: &Site) {
        let mut hearing = self.hear(sheet, site);
        hearing.add(hearing.segment(SegmentKind::Command, words));
    }

    fn open_file(
        &mut self,
        sheet: &mut Sheet,
        file: Value,
        access: Access,
        may_connect: bool,
        site: &Site,
    ) {
        self.hear(sheet, site).open_file(file, access, may_connect);
    }

    fn wildcard(&mut self, sheet: &mut Sheet, word: Value, site: &Site) {
        if self.layers.iter().any(|layer| layer.tables.root.lists.is_some()) {
            self.hear(sheet, site).wildcard(word);
        }
    }

    fn read_variable(&mut self, sheet: &mut Sheet, name: Span, site: &Site) {
        self.hear(sheet, site).read_variable(name);
    }

    fn set_variable(
        &mut self,
        sheet: &mut Sheet,
        name: Span,
        value: Option<Value>,
        reach: Reach,
        site: &Site,
    ) -> bool {
        self.hear(sheet, site).set_variable(name, value, reach)
    }

    fn local(&mut self, sheet: &mut Sheet, kind: SegmentKind, word: Value, site: &Site) {
        let mut hearing = self.hear(sheet, site);
        let segment = hearing.segment_for(kind, word);
        hearing.add(SegmentRecord { exemption: Some(Exemption::Local), ..segment });
    }

    fn unreadable(&mut self, sheet: &mut Sheet, flaw: Flaw, site: &Site) {
        self.hear(sheet, site).unreadable(flaw);
    }

    fn prints_names(&mut self, sheet: &Sheet, words: Span<Value>) -> bool {
        self.layers.iter().any(|layer| {
            let (words, buffers) = (words.of(&sheet.words), &mut self.memory.matching);
            let (tables, name) =
                (&layer.tables, words.first().copied().unwrap_or_default().key(&sheet.text));
            let mut matcher =
                Matcher::for_reading(tables, &sheet.text, words, buffers, &mut self.record.hits);
            matcher.begin(tables.get(tables.find(tables.root.programs, &name)).syntax);
            matcher.prints_names()
        })
    }

    fn knows_program(&self, name: &[u8]) -> bool {
        let name = Key::new(name);
        self.layers
            .iter()
            .any(|layer| layer.tables.step(layer.tables.root.literal, &name).is_some())
    }

    #[inline]
    fn mark(&self) -> Mark {
        Mark(self.record.segments.len())
    }

    fn only_step_since(&self, mark: Mark) -> Option<Span<Value>> {
        if let [only] = &self.record.segments[mark.0..] { Some(only.words) } else { None }
    }

    fn forget_since(&mut self, mark: Mark) {
        self.record.segments.truncate(mark.0);
    }

    fn fold_pass(&mut self, earlier: Mark, latest: Mark) -> Mark {
        let (old, new) = self.record.segments[earlier.0..].split_at_mut(latest.0 - earlier.0);
        let is_same_step =
            |(a, b): (&SegmentRecord, &SegmentRecord)| (a.kind, a.location) == (b.kind, b.location);
        if old.len() != new.len() || !old.iter().zip(&*new).all(is_same_step) {
            return latest;
        }
        for (old, new) in old.iter_mut().zip(new) {
            let effect: Effect = old.effect.max(new.effect);
            let strictness =
                |it: &SegmentRecord| -> (Decision, bool) { (it.decision, it.human_only) };
            if strictness(new) >= strictness(old) {
                *old = *new;
            }
            old.effect = effect;
        }
        self.forget_since(latest);
        earlier
    }
}
