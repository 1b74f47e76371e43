//! `target` and `input`: conditions on what surrounds a command, in their two readings.

use std::{borrow::Cow, io::Read};

use super::{Buffers, Matcher, Presence};
use crate::{
    Decision, Effect, SegmentKind, Shortfall,
    judge::SegmentRecord,
    path,
    step::{Feed, Sheet, Site, Stdin},
    tables::{Clauses, Id, SyntaxTraits},
    word::{ANY, Shape, Word},
};

/// After more steps than this, a script may have changed anything.
pub(super) const MAX_EARLIER: usize = 1024;
/// A longer file may hold any input.
const MAX_INPUT_BYTES: u64 = 16 << 20;

/// The script that a command is in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Script<'a> {
    pub sheet: &'a Sheet,
    pub site: &'a Site,
    pub earlier: &'a [SegmentRecord],
}

/// Whether settings on the disk will still be as they are when the command runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Steadiness {
    Steady,
    /// Something runs first that no rule allows. That is no sign of a change, and no proof against one.
    Doubtful,
    Changed,
}

impl<'a> Matcher<'a> {
    #[inline(never)]
    pub(super) fn clause_shortfall(&mut self, id: Id<Clauses>) -> Option<Shortfall> {
        let (tables, Clauses { targets, input, .. }) = (self.tables, self.tables.get(id));
        let has_targets = targets.is_none()
            || self
                .targets()
                .proved()
                .is_some_and(|all| all.iter().all(|it| tables.set_contains(targets, it)));
        if !has_targets {
            return Some(Shortfall::Target);
        }
        let is_listed = |(text, shape): (Cow<'_, [u8]>, Shape)| {
            shape.is_empty() && tables.set_contains(input, text.trim_ascii())
        };
        (input.is_some() && !self.input().is_some_and(is_listed)).then_some(Shortfall::Input)
    }

    #[inline(never)]
    pub(super) fn clauses_hold(&mut self, id: Id<Clauses>) -> Presence {
        let (tables, Clauses { targets, input, .. }) = (self.tables, self.tables.get(id));
        let mut presence = Presence::Certain;
        if targets.is_some() {
            presence = self.targets().presence(|target| tables.set_contains(targets, target));
        }
        if input.is_some() && presence > Presence::Absent {
            presence = presence.min(self.input().map_or(Presence::Absent, |(text, shape)| {
                let word = Word { bytes: text.trim_ascii(), shape };
                let is_found = *text != [ANY] && tables.set_contains(input, word.bytes);
                Presence::Recognised.when(is_found).max(self.in_set(input, word))
            }));
        }
        presence
    }

    /// The command's standard input. `None` if the script gives it none.
    fn input(&self) -> Option<(Cow<'a, [u8]>, Shape)> {
        let script = self
            .surroundings
            .script
            .filter(|it| it.site.input != Stdin::Host || it.site.has_unseen_input)?;
        let known = match script.sheet.feed {
            _ if script.site.input == Stdin::Host => None,
            Feed::Text(text) => Some((text.text.of(self.text).into(), text.shape)),
            Feed::File(file) => {
                let content =
                    file.word(self.text).known().and_then(|name| self.content(name, script));
                content.map(|text| (text.into(), Shape::NONE))
            }
            Feed::Unknown => None,
        };
        known.or(Some((Cow::Borrowed(&[ANY]), Shape::ANY)))
    }

    /// `None` unless the script has only read so far.
    fn content(&self, name: &[u8], script: Script<'_>) -> Option<Vec<u8>> {
        let is_unchanged = script.earlier.len() <= MAX_EARLIER
            && !script.site.may_repeat
            && script.earlier.iter().all(|segment| segment.effect == Effect::Read);
        let context = self.surroundings.context.filter(|it| it.follows_symlinks && is_unchanged)?;
        let &[folder] = self.surroundings.folders? else { return None };
        let file = context.resolve(folder.of(self.text), name)?;
        let (mut text, opened) = (Vec::new(), context.disk().open(&path::as_native(&file)).ok()?);
        let len = opened.take(MAX_INPUT_BYTES).read_to_end(&mut text).ok()?;
        // Text in UTF-16 would match no pattern.
        ((len as u64) < MAX_INPUT_BYTES && !text.contains(&0)).then_some(())?;
        Some(text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text).to_vec())
    }

    pub(super) fn steadiness(&self) -> Steadiness {
        let Some(Script { sheet, site, earlier }) = self.surroundings.script else {
            return Steadiness::Steady;
        };
        let (tables, mut buffers, mut hits) = (self.tables, Buffers::default(), Vec::new());
        let after = |segment: &SegmentRecord| {
            let words = segment.words.of(&sheet.words);
            let words = &words[words
                .iter()
                .take_while(|it| it.word(self.text).prefix().contains(&b'='))
                .count()..];
            let is_command = segment.kind == SegmentKind::Command && segment.effect != Effect::Read;
            if let Some(program) = words.first().filter(|_| is_command) {
                let name = crate::tables::Key::new(path::basename(program.text.of(self.text)));
                let mut matcher =
                    Matcher::for_reading(tables, self.text, words, &mut buffers, &mut hits);
                matcher.begin(tables.get(tables.find(tables.root.programs, &name)).syntax);
                matcher.scan_all();
                if matcher.levels().any(|level| level.traits.has(SyntaxTraits::RETARGETS)) {
                    return Steadiness::Changed;
                }
            }
            if segment.decision == Decision::Allow {
                Steadiness::Steady
            } else {
                Steadiness::Doubtful
            }
        };
        match earlier.len() {
            0..=MAX_EARLIER => {
                let by_loop = site.may_repeat.then_some(Steadiness::Doubtful);
                earlier.iter().map(after).chain(by_loop).max().unwrap_or(Steadiness::Steady)
            }
            _ => Steadiness::Changed,
        }
    }
}
