//! A program that applies a patch changes the files that the patch names.

use super::{
    files::{NamedFile, Naming},
    hearing::Hearing,
    operands::Reading,
    record::SegmentRecord,
};
use crate::{Access, step::Folders, word::Value};

/// What a line starts with that names a file, and whether the name has a folder such as `a/` before it.
const HEADERS: [(&str, bool); 7] = [
    ("--- ", true),
    ("+++ ", true),
    ("diff --git ", true),
    ("rename from ", false),
    ("rename to ", false),
    ("copy from ", false),
    ("copy to ", false),
];

/// The names in a patch, each with what is done to it. `None` if it has one that is not read for sure, or makes a link.
fn files_in(patch: &str) -> Option<Vec<(&str, Access)>> {
    let mut files = Vec::new();
    for line in patch.lines() {
        if line.starts_with("+++ /dev/null") || line.starts_with("deleted file mode") {
            files.extend(files.last().map(|&(name, _)| (name, Access::Delete)));
        }
        let is_about_mode = line.starts_with("new ") || line.starts_with("index ");
        let makes_link = is_about_mode && line.ends_with(" 120000");
        (!(makes_link || line.starts_with("rename old") || line.starts_with("rename new")))
            .then_some(())?;
        let Some((rest, has_prefix)) =
            HEADERS.iter().find_map(|(start, prefix)| Some((line.strip_prefix(start)?, *prefix)))
        else {
            continue;
        };
        // Without a tab, a date may follow a name that has spaces of its own.
        let names = if line.starts_with("diff") { rest } else { rest.split('\t').next()? };
        (!names.contains('"')
            && names.matches(' ').count() == usize::from(line.starts_with("diff")))
        .then_some(())?;
        for name in names.split(' ').filter(|name| *name != "/dev/null") {
            files.push((
                name.split_once('/').filter(|_| has_prefix).map_or(name, |(_, rest)| rest),
                Access::Write,
            ));
        }
    }
    files.dedup();
    Some(files)
}

impl Hearing<'_> {
    /// Tells whether all the files are known that a scanned command's patches change.
    #[inline(never)]
    pub fn check_patches(
        &mut self,
        Reading { layer, argv, folders }: Reading,
        segment: &mut SegmentRecord,
    ) -> bool {
        let patches = self.matcher(layer, argv, folders).patches();
        // The names in git's own patches start at the top of the repository.
        let top = self.top_of(folders).map(|top| self.sheet.change_folder(Folders::UNKNOWN, top));
        let mut is_known = true;
        for patch in &patches {
            let names = patch.as_deref().and_then(files_in);
            is_known &= names.is_some();
            for (name, access) in names.into_iter().flatten() {
                let value = Value::literal(self.sheet.append(name.as_bytes()));
                for folders in [folders].into_iter().chain(top) {
                    self.check_file(
                        layer,
                        NamedFile::exactly(value, access, Naming::Operand),
                        folders,
                        segment,
                    );
                }
            }
        }
        is_known
    }
}
