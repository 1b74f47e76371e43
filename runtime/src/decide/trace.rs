//! What a session needs beyond a decision: where files really are, and which tool a command is for.

#![cfg_attr(not(feature = "session"), expect(dead_code, reason = "only sessions read a trace"))]

use super::{Walker, files::Use, judge::Subject};
use crate::{
    Access, Shortfall, Tool,
    matcher::{Allowed, Start},
    path,
    word::Span,
};

/// A file that a script reads or writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Touch {
    pub access: Access,
    /// Normalised, with links resolved; `None` if it could be anywhere.
    pub path: Option<Vec<u8>>,
    /// Where the last component is, which for a link is not where it leads.
    pub entry: Option<Vec<u8>>,
    /// Otherwise the path has wildcards.
    pub is_literal: bool,
    pub recursive: bool,
}

/// A command that a tool rule is about.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Route {
    pub segment: usize,
    pub tool: Tool,
    /// The rule holds as an allow would have to. Otherwise the command only starts as it does.
    pub is_proved: bool,
    /// The command's working folder, if it has just one.
    pub folder: Option<Span>,
}

impl Walker<'_> {
    /// Notes `file`. If it is known to be named from `folder`, its real path is in `memory.path`.
    pub(super) fn touch(&mut self, file: Use, folder: Option<Span>) {
        if self.context.traces.is_none_or(|least| file.access < least) {
            return;
        }
        let named = self.bytes(file.value.text);
        let (parent, name) = named.split_at(named.len() - path::basename(named).len());
        let entry = folder.filter(|_| self.context.follows_symlinks).and_then(|folder| {
            let mut entry = self.context.resolve(self.bytes(folder), parent)?;
            path::push(&mut entry, name);
            Some(entry)
        });
        self.memory.touches.push(Touch {
            access: file.access,
            path: folder.map(|_| self.memory.path.clone()),
            entry,
            is_literal: file.value.is_literal(),
            recursive: file.recursive,
        });
    }

    /// Notes the tool rules for the command that is about to become the next segment.
    #[inline(never)]
    pub(super) fn route(&mut self, subject: &Subject) {
        let (folders, first_hit) = (self.folders(), self.memory.hits.len());
        for (layer, policy) in self.layers.iter().enumerate() {
            let (tables, mut allowed) = (&policy.tables, Allowed::default());
            let (state, name) = (tables.root.tools, subject.name.key(&self.memory.tree.text));
            let named = tables.step(state, &name);
            if named.is_none() && !subject.has_path && tables.get(state).branches.is_none() {
                continue;
            }
            let syntax = tables.get(tables.find(tables.root.programs, &name)).syntax;
            let path = subject.has_path.then(|| self.trusts_path(tables, subject));
            let blocker = subject.harmful.map(|_| Shortfall::Variable);
            let mut matcher = self.matcher(layer, subject.call.argv(), folders);
            matcher.begin(syntax);
            matcher.walk_literally(Start { state, named, blocker, path }, &mut allowed);
            let proved = self.memory.hits.drain(first_hit..).map(|hit| hit.rule).next();
            let rule = proved.or(allowed.miss.map(|(rule, ..)| rule));
            if let Some(tool) = rule.and_then(|rule| policy.rule(rule).tool()) {
                let folder = folders.of(&self.memory.flows.folders).first().copied();
                self.memory.routes.push(Route {
                    segment: self.memory.segments.len(),
                    tool,
                    is_proved: proved.is_some() && allowed.in_place,
                    folder: folder.filter(|_| folders.len() == 1),
                });
            }
        }
    }
}
