//! Judging a file by where it really is: through symbolic links, and through wildcards.

use super::{
    files::{FileCheck, NamedFile, Naming},
    matcher::Presence,
    record::Intrusion,
};
use crate::{
    Access, disk,
    path::AbsolutePath,
    step::Folder,
    word::{Shape, Value},
};

const FUEL_PER_LOOK: usize = 64;

impl FileCheck<'_> {
    /// Adds the rules for where `file` leads from `folder`. `named` is its path by its text, which has
    /// been judged. Tells whether an allow for that still stands.
    #[inline(never)]
    pub fn on_disk(
        &mut self,
        file: NamedFile,
        folder: Folder,
        named: &AbsolutePath,
        may_leave: bool,
    ) -> bool {
        let (context, has_rules) = (self.context, self.roots.is_some());
        let is_traced = context.traces.is_some_and(|least| file.access >= least);
        let is_wanted = is_traced
            || file.named_by == Naming::Tool
            || file.access == Access::Write && (has_rules || context.protects_anything());
        if !context.follows_symlinks {
            self.touch(file, (!may_leave).then_some((folder, named)));
            return true;
        } else if !(is_wanted || context.follows_read_links && has_rules) {
            return true;
        }
        // What does not exist leads nowhere else, and most words that might be files do not.
        let may_be_link = || {
            file.value.is_literal()
                && disk::exists(
                    context.disk(),
                    folder.of(&self.sheet.text),
                    self.sheet.bytes(file.value.text),
                )
        };
        let mut is_allowed =
            !(is_wanted || may_be_link()) || self.resolved(file, folder, Some(named), may_leave);
        if file.value.shape.has(Shape::GLOB) && !may_leave {
            let Some(matches) = disk::expand(
                context.disk(),
                folder.of(&self.sheet.text),
                self.sheet.word(file.value),
            ) else {
                return self.lose_track(file);
            };
            let from = folder.of(&self.sheet.text);
            let is_moved =
                !matches.is_empty() && context.resolve(from, b"").is_none_or(|real| *real != *from);
            for found in
                matches.into_iter().filter(|found| is_traced || is_moved || found.is_through_link)
            {
                let value = Value::literal(self.sheet.append(&found.path));
                is_allowed &= self.resolved(NamedFile { value, ..file }, Folder::ROOT, None, false);
            }
        }
        is_allowed
    }

    fn resolved(
        &mut self,
        file: NamedFile,
        folder: Folder,
        judged: Option<&AbsolutePath>,
        may_leave: bool,
    ) -> bool {
        self.sheet.spend(FUEL_PER_LOOK);
        let context = self.context;
        let Some(real) =
            context.resolve(folder.of(&self.sheet.text), self.sheet.bytes(file.value.text))
        else {
            return self.lose_track(file);
        };
        self.touch(file, (!may_leave).then_some((folder, &real)));
        if judged == Some(&real) && *context.real_anchors() == context.anchors {
            return true;
        }
        self.protection(file, &real);
        self.by_path(file, &real, context.real_anchors())
    }

    /// A link could lead anywhere, to a file of any name, so no allow stands.
    fn lose_track(&mut self, file: NamedFile) -> bool {
        if file.access == Access::Write && self.context.protects_anything() {
            self.segment.intrude(Intrusion::Write, Presence::Possible);
        }
        self.by_name(NamedFile { recursive: true, ..file });
        self.touch(file, None);
        false
    }
}
