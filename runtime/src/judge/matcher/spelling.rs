//! Commands that are another one in a spelling of their own.

use super::{Matcher, scan::Kind};
use crate::{
    tables::{OptionTraits, SyntaxTraits, Text},
    word::Value,
};

/// A word of a command in its usual spelling.
pub(crate) enum Respelt {
    Given(Text),
    Own(Value),
}

pub(crate) struct Spelling {
    pub words: Vec<Respelt>,
    /// An allow for that spelling is one for this.
    pub is_same: bool,
    /// It is the project's own copy of the program that is run.
    pub is_module: bool,
}

impl Matcher<'_> {
    /// Of a fully scanned command. The subcommand that is furthest along decides.
    pub fn usual_spelling(&self) -> Option<Spelling> {
        let (scan, tables) = (&self.buffers.scan, self.tables);
        let own = |from: usize| self.words.iter().skip(from).map(|&word| Respelt::Own(word));
        if let Some(module) =
            scan.arguments.iter().find(|it| tables.get(it.spec).traits.has(OptionTraits::MODULE))
            && let Some(name) = module.value
            && tables.set_contains(self.habits().modules, name.word(self.text).known()?)
        {
            let at = module.word as usize;
            let rest = at + 1 + usize::from(self.words.get(at + 1) == Some(&name));
            let words = [Respelt::Own(name)].into_iter().chain(own(rest)).collect();
            return Some(Spelling {
                words,
                is_same: self.has_only_harmless_options(at),
                is_module: true,
            });
        }
        // Each level is read up to the word that names the next.
        let named = Vec::from_iter(
            scan.arguments
                .iter()
                .filter(|it| it.kind == Kind::Operand && (it.word as usize) < scan.level_start),
        );
        let levels =
            named.iter().map(|it| it.level).chain([scan.level]).map(|level| tables.get(level));
        let (depth, habits) = levels
            .enumerate()
            .filter(|(_, level)| level.traits.has(SyntaxTraits::RESPELLED))
            .map(|(depth, level)| (depth, tables.get(level.habits)))
            .filter(|(_, habits)| !habits.same_as.is_empty())
            .last()?;
        let start = named[..depth].last().map_or(1, |it| it.word as usize + 1);
        let mut usual = tables.iter(habits.same_as);
        let program = usual.next()?;
        let is_name = |at: &usize| named.iter().any(|it| it.word as usize == *at);
        let mut options = Vec::from_iter(
            (1..start).filter(|at| !is_name(at)).map(|at| Respelt::Own(self.words[at])),
        );
        // One program's options mean nothing to another.
        let is_other = crate::path::basename(self.word(0).bytes) != tables.text(program);
        let has_lost_options = is_other && !std::mem::take(&mut options).is_empty();
        let words = [Respelt::Given(program)]
            .into_iter()
            .chain(options)
            .chain(usual.map(Respelt::Given))
            .chain(own(start));
        Some(Spelling {
            words: words.collect(),
            is_same: !habits.is_only_like && !has_lost_options,
            is_module: false,
        })
    }
}
