//! The restrictions that do not count: prompts that an allow lifts, and fallbacks that are not needed.

use super::{
    files::{FileCheck, NamedFile},
    hearing::Hearing,
    matcher::{
        Hit, HitKind, Presence,
        paths::{PathMatcher, Target},
    },
    record::SegmentRecord,
};
use crate::{Access, Decision, Rule, context::Anchors};

impl Hearing<'_> {
    /// Takes them out of the hits of `segment`, whose decision is that of its allows alone.
    #[inline(never)]
    pub fn drop_excused(&mut self, segment: &SegmentRecord) {
        let is_special = |hit: &Hit| {
            let rule = self.layers[hit.layer as usize].rule(hit.rule);
            rule.record().lifts.is_some() || rule.is_fallback()
        };
        if !self.record.hits[segment.hits.start as usize..].iter().any(is_special) {
            return;
        }
        let (layers, mut own) =
            (self.layers, self.record.hits.split_off(segment.hits.start as usize));
        let rule = |hit: &Hit| layers[hit.layer as usize].rule(hit.rule);
        let is_allowed = segment.decision == Decision::Allow;
        // An allow for a path has lifted what it can, for that path alone.
        let is_proof =
            |hit: &&Hit| is_allowed && matches!(hit.kind, HitKind::Literal | HitKind::Respelled);
        let lifting = Vec::from_iter(
            own.iter().filter(is_proof).map(rule).filter(|it| it.record().lifts.is_some()),
        );
        let stays = |hit: &Hit| hit.kind == HitKind::Strictest;
        own.retain(|hit| stays(hit) || !lifting.iter().any(|allow| allow.lifts_rule(&rule(hit))));
        // A guess, which only asks, must not take the place of a fallback that forbids.
        let is_certain =
            |hit: &Hit| matches!(hit.kind, HitKind::Literal | HitKind::Respelled | HitKind::Path);
        let decides = |hit: &Hit| {
            is_certain(hit) && rule(hit).decision().restricts() && !rule(hit).is_fallback()
        };
        if is_allowed || own.iter().any(decides) {
            own.retain(|hit| stays(hit) || !rule(hit).is_fallback());
        }
        self.record.hits.extend(own);
    }

    /// As [`Hearing::add`], for a step of a script that is no command, and so meets no rule for programs.
    #[inline]
    pub fn add_step(&mut self, segment: SegmentRecord) {
        for (layer, policy) in
            (0..).zip(self.layers).filter(|_| segment.decision == Decision::Unmatched)
        {
            let rule = policy.tables.root.catch_all;
            self.record.hits.extend(rule.is_some().then_some(Hit {
                layer,
                rule,
                kind: HitKind::Literal,
                cause: None,
            }));
        }
        self.add(segment);
    }
}

impl<'c> FileCheck<'c> {
    /// The allows of any layer that have `lifts`, and that certainly hold for `target`.
    #[cold]
    pub fn lifting_allows(
        &self,
        file: NamedFile<'_>,
        anchors: &Anchors,
        target: Target<'_>,
    ) -> Vec<Rule<'c>> {
        let (mut found, mut matcher) = (Vec::new(), PathMatcher::default());
        for policy in self.inquiry.layers.iter().filter(|policy| policy.tables.root.lifts_paths) {
            for roots in Access::roots(file.access, &policy.tables.root) {
                matcher.rules(
                    &policy.tables,
                    policy.tables.get(roots),
                    anchors,
                    target,
                    |id, presence| {
                        let rule = policy.rule(id);
                        found.extend(
                            (presence == Presence::Certain && rule.record().lifts.is_some())
                                .then_some(rule),
                        );
                    },
                );
            }
        }
        found
    }
}
