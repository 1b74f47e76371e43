//! Variables that are secret to read, or harmful to set.

use super::{
    hearing::Hearing,
    matcher::{Hit, HitKind},
};
use crate::{
    SegmentKind,
    step::Reach,
    tables::Key,
    word::{Span, Value},
};

impl Hearing<'_> {
    pub fn read_variable(&mut self, name: Span) {
        let (segment, key) =
            (self.segment(SegmentKind::Variable, Span::EMPTY), Key::new(self.sheet.bytes(name)));
        for (layer, tables) in (0..).zip(self.layers.iter().map(|policy| &policy.tables)) {
            tables.follow(tables.root.secret_variables, &key, |state| {
                let rules = tables.iter(tables.get(state).accepts).map(|accept| accept.rule);
                self.record.hits.extend(rules.map(|rule| Hit {
                    layer,
                    rule,
                    kind: HitKind::Literal,
                    cause: None,
                }));
            });
        }
        self.add_if_restricted(segment, Value::literal(name));
    }

    /// Unless it is harmless, that is a segment which no rule allows.
    pub fn set_variable(&mut self, name: Span, value: Option<Value>, reach: Reach) -> bool {
        let is_harmless = self.is_harmless(self.sheet.bytes(name), value, reach);
        if !is_harmless {
            let segment = self.segment_for(SegmentKind::Variable, Value::literal(name));
            self.add_step(segment);
        }
        is_harmless
    }

    /// Whether setting `name` leaves every allow meaning what it says.
    pub fn is_harmless(&self, name: &[u8], value: Option<Value>, reach: Reach) -> bool {
        let all = || self.layers.iter().map(|policy| &policy.tables);
        if all().any(|tables| tables.set_contains(tables.root.harmful_variables, name)) {
            return false;
        }
        let (key, value) =
            (Key::new(name), self.sheet.word(value.unwrap_or(self.sheet.anything())));
        let listed = all().map(|tables| (tables, tables.step(tables.root.harmless_values, &key)));
        let mut listed = listed.filter(|(_, values)| values.is_some()).peekable();
        // One that is harmless for some values only may be exported already.
        reach == Reach::Local && listed.peek().is_none()
            || listed.any(|(tables, values)| tables.set_must_contain(values, value))
            || all().any(|tables| tables.set_contains(tables.root.harmless_variables, name))
    }
}
