//! Comparing what turns on names: the prompts that can be lifted, and the rules for named tools.

use std::collections::BTreeSet;

use execgate_runtime::{
    Decision, Policy,
    build::tables::{Id, State, Tables},
};

use super::{
    Comparer, Direction, Lead,
    meaning::{Label, edges, set},
};

impl Comparer<'_> {
    pub(super) fn names(&mut self) {
        let lifted = BTreeSet::from_iter(
            self.policies.iter().flat_map(|policy| policy.rules()).flat_map(|rule| rule.lifts()),
        );
        // Under a name that is lifted anywhere, a prompt holds less.
        self.members("the name of the prompt", |policy| {
            let prompts = policy.rules().filter(|rule| rule.decision() == Decision::Prompt);
            let named = prompts.filter_map(|rule| {
                Some((rule.summary(), rule.name().filter(|name| lifted.contains(name))?))
            });
            named
                .map(|(summary, name)| (format!("`{summary}`, {name}"), String::new(), Some(false)))
                .collect()
        });
        // The walk of the command tries has compared those of the rules for commands.
        self.members("the `lifts` of", |policy| {
            let lifting = policy
                .rules()
                .filter(|rule| rule.lifts().next().is_some() && !rule.is_for_commands());
            lifting
                .flat_map(|rule| {
                    rule.lifts().map(move |name| {
                        (format!("`{}`, {name}", rule.summary()), String::new(), Some(false))
                    })
                })
                .collect()
        });
        self.members("the rule for the tool", call_rules);
        self.members("the arguments of the tool", |policy| {
            let (tables, tools) =
                (policy.tables(), edges(policy.tables(), policy.tables().root.argument_roles));
            tools
                .into_iter()
                .map(|(tool, roles)| {
                    (
                        format!("`{}`", tool.sample),
                        format!("{tool:?} {:?}", nested(tables, roles)),
                        None,
                    )
                })
                .collect()
        });
    }

    /// Reports each member that only one side has. No command shows such a difference.
    fn members(&mut self, what: &str, members: impl Fn(&Policy) -> BTreeSet<Member>) {
        let [old, new] = self.policies.map(members);
        for member @ (title, _, restricts) in old.symmetric_difference(&new) {
            let direction = restricts.map_or(Direction::Either, |restricts| {
                Direction::of(new.contains(member), restricts)
            });
            self.follow(Lead {
                subject: format!("{what} {title}"),
                direction,
                scripts: Vec::new(),
            });
        }
    }
}

/// What to call it, all that it says, and whether it makes decisions stricter, if that is known.
type Member = (String, String, Option<bool>);

fn nested(tables: &Tables, state: Id<State>) -> Vec<(Label, BTreeSet<Label>)> {
    edges(tables, state).into_iter().map(|(name, values)| (name, set(tables, values))).collect()
}

fn call_rules(policy: &Policy) -> BTreeSet<Member> {
    let (tables, mut found) = (policy.tables(), BTreeSet::new());
    for (tool, state) in edges(tables, tables.root.calls) {
        for accept in tables.iter(tables.get(state).accepts) {
            let (rule, clauses) =
                (tables.get(accept.rule), tables.get(tables.get(accept.conditions).clauses));
            let servers = clauses.servers.is_some().then(|| set(tables, clauses.servers));
            let server = servers
                .iter()
                .flatten()
                .next()
                .map(|it| format!(" of `{}`", it.sample))
                .unwrap_or_default();
            let said =
                format!("{:?}", (&tool, &servers, nested(tables, clauses.arguments), rule.traits));
            found.insert((
                format!("`{}`{server}, {}", tool.sample, rule.decision),
                said,
                Some(rule.decision.restricts()),
            ));
        }
    }
    found
}
