//! Keeping note of what a script writes, in case it goes on to run that.

use super::{
    files::{FileCheck, NamedFile, Naming},
    hearing::Hearing,
    matcher::Uses,
    operands::Reading,
};
use crate::{
    Access,
    path::{self, AbsolutePath},
    step::{Change, ChangeKind, Filling, Stdin},
    tables::{Manner, Role, SyntaxTraits},
    word::Value,
};

impl FileCheck<'_> {
    /// `path` is where `file` is.
    #[inline]
    pub fn note_change(&mut self, file: NamedFile<'_>, path: Value) {
        let kind = match (file.named_by, file.access) {
            (Naming::Redirection, access) => {
                ChangeKind::Fill(Filling::unknown(access == Access::Write))
            }
            (_, Access::Delete) => ChangeKind::Removal,
            (_, Access::Replace) if !file.must_exist => ChangeKind::Product,
            _ => ChangeKind::Edit,
        };
        self.sheet.changes.push(Change { path, kind, recursive: file.recursive });
    }
}

impl Hearing<'_> {
    /// Says more of the changes from `first` on, which a scanned command with these `uses` has made.
    #[inline(never)]
    pub fn explain_changes(
        &mut self,
        Reading { layer, argv, folders }: Reading,
        uses: &Uses,
        first: usize,
    ) {
        let matcher = self.matcher(layer, argv, folders);
        let (syntax, manner) = (matcher.buffers.scan.syntax, matcher.manner());
        let folder = match self.sheet.folders.get(folders) {
            Some(&[folder]) => Some(folder),
            _ => None,
        };
        if syntax.traits.has(SyntaxTraits::DOWNLOADS) {
            let kind = ChangeKind::Download(argv);
            self.sheet.changes[first..].iter_mut().for_each(|change| change.kind = kind);
            let saves_here = manner.has(Manner::FROM_HERE);
            let here = folder.filter(|_| saves_here).map(|it| Value::literal(it.text()));
            self.sheet.changes.extend(here.map(|path| Change { path, kind, recursive: false }));
            self.record.codes.has_fetched |=
                saves_here || self.sheet.changes.len() > first || !self.site.is_output_shown;
        } else if syntax.operands == Role::Truncate {
            let content = if self.site.input == Stdin::Redirected {
                self.sheet.feed
            } else {
                Default::default()
            };
            let filling =
                Filling { content, folders, ..Filling::unknown(manner.has(Manner::KEEPS)) };
            self.sheet.changes[first..]
                .iter_mut()
                .for_each(|change| change.kind = ChangeKind::Fill(filling));
        }
        let Some(folder) = folder.filter(|_| !uses.placements.is_empty()) else { return };
        // What is copied is no tool's product.
        self.sheet.changes[first..].iter_mut().for_each(|change| change.kind = ChangeKind::Edit);
        for placement in
            uses.placements.iter().filter(|it| it.source.is_literal() && it.target.is_literal())
        {
            let inside = self.sheet.inside(placement.target, placement.source);
            let mut place = |word: Value| {
                let path = AbsolutePath::default()
                    .join(folder.of(&self.sheet.text))
                    .join(self.sheet.bytes(word.text));
                Value::literal(self.sheet.append(path::shown(&path)))
            };
            let kind = ChangeKind::Copy(place(placement.source).text);
            let changes = [inside, placement.target].map(|it| Change {
                path: place(it),
                kind,
                recursive: false,
            });
            self.sheet.changes.extend(changes);
        }
    }
}
