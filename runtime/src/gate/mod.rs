//! The gate: any request of an agent's, to one [`Ruling`].
//!
//! Hooks, sessions and the packages all come through here, so the same request gets the same
//! ruling whoever asks. Whatever the rules say, the gate follows links, keeps `.git` and the
//! context's protected files from being written, and keeps an agent from approving its own calls.
//! It knows nothing of hosts, and does not decide who is asked.

mod aftermath;
mod call;
mod concealed;
pub(crate) mod patch;
mod request;
mod ruling;

use std::{borrow::Cow, fmt, path::Component};

pub use aftermath::{Aftermath, Notes};
pub use concealed::Concealed;
pub use patch::PatchError;
pub use request::{Action, Command, Request, Search};
pub use ruling::Ruling;

use crate::{
    Access, Context, Decision, Exception, Stack, Verdict,
    calls::Call,
    decide::{self, Extent},
    network,
};
pub(crate) use ruling::Part;

/// A request that writes more files than this is refused.
pub(crate) const MAX_FILES: usize = 1000;

/// Why a request cannot be ruled on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidRequest(pub(crate) String);

impl fmt::Display for InvalidRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for InvalidRequest {}

impl From<PatchError> for InvalidRequest {
    fn from(error: PatchError) -> Self {
        Self(error.to_string())
    }
}

/// A stack of policies in one workspace.
#[derive(Clone, Debug)]
pub struct Gate {
    pub(crate) stack: Stack,
    pub(crate) context: Context,
}

impl Gate {
    /// Rules by `policy` on requests that start in `context`.
    pub fn new(policy: impl Into<Stack>, context: Context) -> Self {
        let mut context = context.guarded();
        context.traces = Some(Access::Write);
        Self { stack: policy.into(), context }
    }

    /// Its policies.
    pub fn stack(&self) -> &Stack {
        &self.stack
    }

    /// Its context.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The context of one request. Most name no folder, and need no copy.
    pub fn context_of(&self, request: &Request) -> Cow<'_, Context> {
        let Some(cwd) = &request.cwd else { return Cow::Borrowed(&self.context) };
        // The system follows a link before the `..` after it.
        let cwd = self.context.locate(cwd);
        let climbs = cwd.components().any(|name| name == Component::ParentDir);
        let cwd = climbs.then(|| self.context.real_path(&cwd)).flatten().unwrap_or(cwd);
        self.context.clone().with_cwd(cwd).map_or(Cow::Borrowed(&self.context), Cow::Owned)
    }

    /// Rules on a call that does all of `requests`. The strictest ruling holds.
    pub fn rule_all(&self, requests: &[Request]) -> Result<Ruling<'_>, InvalidRequest> {
        let mut rulings = requests.iter().map(|request| self.rule(request));
        let first = rulings.next().ok_or(InvalidRequest("the call does nothing.".to_owned()))?;
        rulings.try_fold(first?, |all, next| Ok(all.and(next?)))
    }

    /// Rules on one request.
    pub fn rule(&self, request: &Request) -> Result<Ruling<'_>, InvalidRequest> {
        if request.cwd.as_ref().is_some_and(|cwd| cwd.as_os_str().as_encoded_bytes().contains(&0)) {
            return Err(InvalidRequest("a folder's name cannot hold a NUL.".to_owned()));
        }
        let context = self.context_of(request);
        let parts = match &request.action {
            Action::Shell { command } | Action::RunTest { command } => {
                let verdict = command.decide(&self.stack, &context);
                vec![Part::Command(verdict)]
            }
            Action::ReadFile { path } => vec![Part::Read(self.read(path, &context)?)],
            Action::ListDir { path, recursive } => {
                let (layers, path) = (self.stack.layers(), checked(path)?.as_ref());
                let extent = if *recursive { Extent::Whole } else { Extent::Itself };
                vec![Part::List(Verdict::new(
                    layers,
                    decide::file(layers, path, Access::List, extent, &context),
                ))]
            }
            Action::Grep(search) => {
                let (layers, path, selection) =
                    (self.stack.layers(), checked(&search.path)?.as_ref(), search.selection());
                let verdict = |access| {
                    Verdict::new(
                        layers,
                        decide::file(layers, path, access, Extent::Picked(&selection), &context),
                    )
                };
                vec![Part::Search(verdict(Access::Read)), Part::List(verdict(Access::List))]
            }
            Action::WriteFile { .. } | Action::FilePatch { .. } | Action::ApplyPatch { .. } => {
                self.edits(&request.action, &context)?
            }
            Action::Network { host, protocol } => {
                network::normalize_host(host)
                    .map_err(|cause| InvalidRequest(format!("invalid host: {cause}.")))?;
                let (decision, rule) = self.stack.decide_network(host, *protocol);
                vec![Part::Other {
                    decision,
                    human_only: rule.is_some_and(|rule| rule.human_only()),
                    reason: network::explain(host, rule),
                }]
            }
            Action::Call { server, name, arguments } => {
                self.call(&Call { server: server.as_deref(), name, arguments }, &context)?
            }
            Action::Skill { .. }
            | Action::RequestPermissions { .. }
            | Action::McpElicitation { .. } => {
                let human_only = matches!(request.action, Action::McpElicitation { .. });
                vec![Part::Other {
                    decision: Decision::Unmatched,
                    human_only,
                    reason: String::new(),
                }]
            }
        };
        Ok(Ruling { parts })
    }

    /// What would make `request` an allow. The error says why no rule of the user's can.
    pub fn exceptions(&self, request: &Request) -> Result<Vec<Exception>, String> {
        let gate = Self { stack: self.stack.clone(), context: self.context.noting_targets() };
        let ruling = gate.rule(request).map_err(|error| error.0)?;
        let of_part = |part: &Part<'_>| match part {
            Part::Other { reason, .. } => Err(reason.clone()),
            _ => part.verdict().map_or(Ok(Vec::new()), Verdict::exceptions),
        };
        Ok(ruling.parts.iter().map(of_part).collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn read(&self, path: &str, context: &Context) -> Result<Verdict<'_>, InvalidRequest> {
        Ok(self.stack.decide_file(checked(path)?, Access::Read, &context.tracing_reads()))
    }

    /// One part for each path, in the order of [`Action::paths_written`].
    fn edits(&self, action: &Action, context: &Context) -> Result<Vec<Part<'_>>, InvalidRequest> {
        let edits = action.edits()?;
        let is_outside = |path| {
            let real =
                context.resolve(&context.cwd, context.locate(path).as_os_str().as_encoded_bytes());
            real.is_none_or(|real| !context.real_anchors().in_workspace(&real))
        };
        let paths = Vec::from_iter(edits.iter().flat_map(|edit| {
            // To move a file out of the roots is to delete it.
            let is_lost = edit.paths().nth(1).is_some_and(is_outside);
            edit.accesses().enumerate().map(move |(position, (path, access))| {
                (path, if is_lost && position == 0 { Access::Delete } else { access }, position > 0)
            })
        }));
        if paths.len() > MAX_FILES {
            return Err(InvalidRequest(format!(
                "the patch is over the limit of {MAX_FILES} files."
            )));
        }
        let part = |&(path, access, is_arrival): &(&str, Access, bool)| {
            let is_secret = self.read(path, context)?.decision().restricts();
            let verdict = self.stack.decide_file(path, access, context);
            Ok(Part::Edit { verdict, is_secret, is_arrival })
        };
        paths.iter().map(part).collect()
    }
}

fn checked(path: &str) -> Result<&str, InvalidRequest> {
    if path.is_empty() || path.contains('\0') {
        return Err(InvalidRequest("a path cannot be empty or hold a NUL.".to_owned()));
    }
    Ok(path)
}
