//! Judging a file by where it really is: through symbolic links, and through wildcards.

use super::{
    Walker,
    files::{Naming, Use},
    segment::Intrusion,
};
use crate::{
    Access,
    matcher::Presence,
    symlinks,
    tables::{Id, PathRoots},
    word::{Shape, Span, Value},
};

impl Walker<'_> {
    /// Adds the rules for where `file`, whose normalised path is in `memory.path`, leads. Tells
    /// whether an allow for that path still stands.
    #[inline(never)]
    pub(super) fn check_on_disk(
        &mut self,
        layer: usize,
        roots: Id<PathRoots>,
        file: Use,
        folder: Span,
        may_leave: bool,
    ) -> bool {
        let context = self.context;
        let is_traced = context.traces.is_some_and(|least| file.access >= least);
        let is_wanted = is_traced
            || file.named_by == Naming::Tool
            || file.access == Access::Write && (roots.is_some() || context.protects_anything());
        if !context.follows_symlinks {
            self.touch(file, (!may_leave).then_some(folder));
            return true;
        } else if !(is_wanted || context.follows_read_links && roots.is_some()) {
            return true;
        }
        // What does not exist leads nowhere else, and most words that might be files do not.
        let may_be_link = || {
            file.value.is_literal()
                && symlinks::exists(self.bytes(folder), self.bytes(file.value.text))
        };
        let mut is_allowed = !(is_wanted || may_be_link())
            || self.check_resolved(layer, roots, file, folder, may_leave);
        if file.value.shape.has(Shape::GLOB) && !may_leave {
            let Some(matches) = symlinks::expand(self.bytes(folder), self.word(file.value)) else {
                return self.lose_track(layer, roots, file);
            };
            for found in matches.into_iter().filter(|found| is_traced || found.is_through_link) {
                self.memory.path.clear();
                let value = Value::literal(self.memory.tree.append(&found.path));
                is_allowed &= self.check_resolved(
                    layer,
                    roots,
                    Use { value, ..file },
                    Span::default(),
                    false,
                );
            }
        }
        is_allowed
    }

    fn check_resolved(
        &mut self,
        layer: usize,
        roots: Id<PathRoots>,
        file: Use,
        folder: Span,
        may_leave: bool,
    ) -> bool {
        self.spend(64);
        let (context, tables) = (self.context, &self.layers[layer].tables);
        let Some(resolved) = context.resolve(self.bytes(folder), self.bytes(file.value.text))
        else {
            return self.lose_track(layer, roots, file);
        };
        let is_judged = resolved == self.memory.path && *context.real_anchors() == context.anchors;
        self.memory.path = resolved;
        self.touch(file, (!may_leave).then_some(folder));
        is_judged || {
            self.check_protection(file);
            roots.is_some()
                && self.check_path(layer, tables, roots, file, Some(context.real_anchors()))
        }
    }

    /// A link could lead anywhere, to a file of any name, so no allow stands.
    fn lose_track(&mut self, layer: usize, roots: Id<PathRoots>, file: Use) -> bool {
        if file.access == Access::Write && self.context.protects_anything() {
            self.intrude(Intrusion::Write, Presence::Possible);
        }
        let anywhere = Use { recursive: true, ..file };
        self.check_by_name(layer, self.layers[layer].tables.get(roots), anywhere);
        self.touch(file, None);
        false
    }
}
