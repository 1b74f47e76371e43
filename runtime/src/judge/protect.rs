//! What no rule can allow: writes to what the context protects, and an agent's own approvals.

use super::{
    files::{FileCheck, NamedFile},
    matcher::Presence,
    record::Intrusion,
    subject::Subject,
};
use crate::{
    Access, aliases,
    path::{self, AbsolutePath},
    word::{Value, Word},
};

/// The commands of execgate that change what it lets through.
const USERS_COMMANDS: [&[u8]; 5] = [b"allow", b"approve", b"trust", b"install", b"uninstall"];

/// The agent is told the code for `execgate approve`, so no policy may let it run that.
#[inline]
pub(super) fn approves_itself(name: &[u8], arguments: &[Value], text: &[u8]) -> bool {
    let is_execgate = name.get(..8).is_some_and(|start| start.eq_ignore_ascii_case(b"execgate"))
        && aliases::plain_name(name).as_deref().unwrap_or(name) == b"execgate";
    let command = || arguments.iter().map(|word| word.word(text)).find(|word| !word.is(b"--"));
    is_execgate && command().is_some_and(|word| USERS_COMMANDS.iter().any(|own| word.may_be(own)))
}

impl FileCheck<'_> {
    /// Notes whether `file`, which is at `path`, writes something protected or reads something private.
    #[inline]
    pub fn protection(
        &mut self,
        file: NamedFile<'_>,
        path: &AbsolutePath,
        subject: &mut Subject<'_>,
    ) {
        let context = self.context;
        let (guarded, intrusion) = match file.access {
            access if access.writes() && context.protects_anything() => {
                (context.protected_paths(), Intrusion::Write)
            }
            Access::Read if !context.private.is_empty() => (&context.private[..], Intrusion::Read),
            _ => return,
        };
        let written = Word { bytes: path, shape: file.value.shape };
        let names = || path::components(written.bytes).map(|name| written.part(name));
        let in_git = names()
            .map(|name| fit(name, b".git"))
            .filter(|_| context.is_guarded && intrusion == Intrusion::Write);
        let in_protected = guarded.iter().map(|protected| {
            let mut names = names();
            // A folder that is written as a whole may take what is inside it along.
            let beyond = if file.recursive { Presence::Possible } else { Presence::Absent };
            let fits = path::components(protected)
                .map(|wanted| names.next().map_or(beyond, |name| fit(name, wanted)));
            fits.min().unwrap_or(Presence::Certain)
        });
        let found = in_git.chain(in_protected).max().unwrap_or(Presence::Absent);
        if found == Presence::Absent {
            return;
        }
        let found = found.min(subject.involvement(file, self.inquiry));
        let is_ban = file.is_declared && intrusion == Intrusion::Write;
        self.segment.intrude(
            intrusion,
            found.min(if is_ban { Presence::Certain } else { Presence::Possible }),
        );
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
