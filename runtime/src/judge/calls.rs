//! A call of a named tool against every layer's `call_rule`s.

use super::{
    hearing::Hearing,
    matcher::{Hit, HitKind},
};
use crate::{
    Decision, SegmentKind,
    calls::{Call, Certainty, plain_tool_name, texts_in},
    tables::{Accept, Id, Key, State, Tables},
    word::Value,
};

impl Tables {
    /// Visits each state that a server's or a tool's name leads to, and tells whether it got there by a
    /// literal. A pattern may be written for any host's spelling.
    pub(crate) fn follow_name(
        &self,
        state: Id<State>,
        name: &str,
        mut visit: impl FnMut(Id<State>, bool),
    ) {
        let plain = plain_tool_name(name);
        let next = self.step(state, &Key::new(plain.as_bytes()));
        if next.is_some() {
            visit(next, true);
        }
        for spelling in [name, &plain, &plain.replace('_', "-")] {
            self.follow_patterns(self.get(state).branches, spelling.as_bytes(), |next| {
                visit(next, false)
            });
        }
    }

    /// An allow needs every text of an argument to match, and a restriction any.
    fn accepts_call(&self, accept: Accept, server: Option<&str>, call: &Call<'_>) -> bool {
        let clauses = self.get(self.get(accept.conditions).clauses);
        let mut has_server = clauses.servers.is_none();
        server
            .into_iter()
            .for_each(|name| self.follow_name(clauses.servers, name, |_, _| has_server = true));
        let restricts = self.get(accept.rule).decision.restricts();
        has_server
            && self.entries(self.get(clauses.arguments).edges.entries).all(|(name, values)| {
                let texts = texts_in(&call.arguments[&*String::from_utf8_lossy(name)]);
                let matching =
                    texts.iter().filter(|text| self.set_contains(values, text.as_bytes())).count();
                matching > 0 && (restricts || matching == texts.len())
            })
    }
}

impl Hearing<'_> {
    pub fn call(&mut self, call: &Call<'_>, title: Value) {
        let mut segment = self.segment_for(SegmentKind::Call, title);
        for (layer, tables) in (0..).zip(self.layers.iter().map(|policy| &policy.tables)) {
            for reading in call.readings() {
                tables.follow_name(tables.root.calls, reading.tool, |state, is_literal| {
                    for accept in tables.iter(tables.get(state).accepts) {
                        let restricts = tables.get(accept.rule).decision.restricts();
                        // Part of a name is the tool's only for a rule that names the server too.
                        let has_server =
                            tables.get(tables.get(accept.conditions).clauses).servers.is_some();
                        let is_sure = match reading.certainty {
                            Certainty::Given => true,
                            Certainty::LastSplit => has_server,
                            Certainty::EarlierSplit => has_server && is_literal,
                            Certainty::InPlugin => false,
                        };
                        if (restricts || is_sure)
                            && tables.accepts_call(accept, reading.server, call)
                        {
                            self.record.hits.push(Hit {
                                layer,
                                rule: accept.rule,
                                kind: HitKind::Literal,
                                cause: None,
                            });
                            segment.decision =
                                if restricts { segment.decision } else { Decision::Allow };
                        }
                    }
                });
            }
        }
        self.add(segment);
    }
}
