//! Filing the rules for named tools, and what their arguments are.

use std::collections::BTreeMap;

use execgate_runtime::build::tables::{Accept, Clauses, Conditions, Id, RuleRecord, State};
use indexmap::IndexMap;

use super::{
    Builder,
    trie::{Label, Sequence},
};
use crate::model::{CallRule, Word};

impl Builder<'_> {
    pub(super) fn call_sequence(&mut self, rule: &CallRule, id: Id<RuleRecord>) -> Sequence {
        let arguments = rule
            .arguments
            .iter()
            .map(|(name, values)| (Label::Word(self.symbol(name)), self.set_of(values)));
        let arguments = Vec::from_iter(arguments);
        let clauses = Clauses {
            servers: self.set_if_given(&rule.servers),
            arguments: if arguments.is_empty() {
                Id::NONE
            } else {
                self.state(&arguments, Vec::new(), Default::default())
            },
            ..Clauses::default()
        };
        let conditions =
            Conditions { clauses: self.push_unless_empty(clauses), ..Self::no_conditions() };
        Sequence::new(
            vec![self.step(&rule.tools)],
            Accept { rule: id, conditions: self.out.push(conditions) },
        )
    }

    pub(super) fn set_if_given(&mut self, words: &Option<Vec<Word>>) -> Id<State> {
        words.as_ref().map(|words| self.set_of(words)).unwrap_or_default()
    }

    pub(super) fn argument_roles(&mut self) -> Id<State> {
        let mut tools: IndexMap<&Word, BTreeMap<&str, Vec<Word>>> = IndexMap::new();
        for declared in &self.rules.argument_roles {
            for (tool, (name, role)) in declared
                .tools
                .iter()
                .flat_map(|tool| declared.roles.iter().map(move |it| (tool, it)))
            {
                tools
                    .entry(tool)
                    .or_default()
                    .entry(name)
                    .or_default()
                    .push(Word::Literal(role.name().to_owned()));
            }
        }
        let edges = Vec::from_iter(tools.into_iter().map(|(tool, arguments)| {
            let roles = arguments
                .iter()
                .map(|(name, roles)| (Label::Word(self.symbol(name)), self.set_of(roles)));
            let roles = Vec::from_iter(roles);
            (self.label(tool), self.state(&roles, Vec::new(), Default::default()))
        }));
        self.state(&edges, Vec::new(), Default::default())
    }
}
