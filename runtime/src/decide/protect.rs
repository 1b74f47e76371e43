//! Writes to what the context protects, which no rule can allow.

use super::{Walker, files::Use};
use crate::{Access, matcher::Presence, path, word::Word};

impl Walker<'_> {
    /// Notes whether `file`, whose normalised path is in `memory.path`, writes something protected.
    #[inline]
    pub(super) fn check_protection(&mut self, file: Use) {
        let context = self.context;
        if file.access == Access::Read || context.protected.is_empty() && !context.protects_git {
            return;
        }
        let written = Word { bytes: &self.memory.path, shape: file.value.shape };
        let names = || path::components(written.bytes).map(|name| written.part(name));
        let in_git = names().map(|name| fit(name, b".git")).filter(|_| context.protects_git);
        let in_protected = context.protected.iter().map(|protected| {
            let mut names = names();
            // A folder that is written as a whole may take what is inside it along.
            let beyond = if file.recursive { Presence::Possible } else { Presence::Absent };
            let fits = path::components(protected)
                .map(|wanted| names.next().map_or(beyond, |name| fit(name, wanted)));
            fits.min().unwrap_or(Presence::Certain)
        });
        let found = in_git.chain(in_protected).max().unwrap_or(Presence::Absent);
        let most = if file.is_declared { Presence::Certain } else { Presence::Possible };
        self.intrusion = self.intrusion.max(found.min(most));
    }
}

/// Case is ignored, as some file systems ignore it.
fn fit(name: Word<'_>, wanted: &[u8]) -> Presence {
    if name.bytes.eq_ignore_ascii_case(wanted) {
        Presence::Certain
    } else if name.may_be(wanted) {
        Presence::Possible
    } else {
        Presence::Absent
    }
}
