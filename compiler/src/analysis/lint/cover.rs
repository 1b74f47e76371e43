//! Rules that others leave nothing to decide.

use std::{cmp::Reverse, rc::Rc};

use execgate_runtime::Decision;

use super::{Check, Linter, MAX_EXPANSIONS};
use crate::{
    analysis::{certain_findings, samples},
    convert::quote,
    examples,
    model::{CommandRule, Rule, Subject},
};

/// What holds for one list of words. Many rules can share their words, so this is found once.
pub(super) struct Standing {
    /// The linted rules without conditions that hold, and whether each does so word for word.
    plain: Vec<(usize, bool)>,
    launches: bool,
    /// The restrictions of the standard packs and of other layers.
    foreign: Vec<Foreign>,
}

struct Foreign {
    decision: Decision,
    place: String,
    /// Its name, if the linted rules can lift it.
    liftable: Option<String>,
}

fn how_to_lift(name: &str) -> String {
    format!("to make an exception, add lifts = [{}]", quote(name))
}

impl Linter<'_> {
    fn standing(&mut self, words: &[&str]) -> Rc<Standing> {
        let key = Vec::from_iter(words.iter().map(|&word| word.to_owned()));
        if let Some(known) = self.standings.get(&key) {
            return known.clone();
        }
        let (policy, all) = (self.compiled.policy(), &self.compiled.rules().rules);
        let findings = certain_findings(self.stack, words);
        let literal =
            policy.lookup(words).matches().into_iter().map(|found| (found.rule.index(), true));
        let own = findings
            .iter()
            .filter(|found| found.layer == 0)
            .map(|found| (found.rule.index(), false));
        let is_plain = |&(index, _): &(usize, bool)| matches!(&all[index].subject, Subject::Command(it) if !it.has_conditions());
        let foreign = findings.iter().filter(|found| {
            (found.layer > 0 || found.rule.is_standard()) && !found.rule.is_fallback()
        });
        let foreign = foreign.map(|found| {
            let is_reached =
                found.layer == 0 || found.rule.is_standard() && found.rule.is_liftable();
            let name =
                found.rule.name().filter(|_| is_reached && found.decision == Decision::Prompt);
            Foreign {
                decision: found.decision,
                place: found.rule.place(),
                liftable: name.map(str::to_owned),
            }
        });
        let has_more = examples::context()
            .is_some_and(|context| policy.decide_argv(words, &context).segments().len() > 1);
        let standing = Standing {
            plain: literal.chain(own).filter(is_plain).collect(),
            launches: has_more || self.programs.runs_any_code(words),
            foreign: foreign.collect(),
        };
        self.standings.entry(key).or_insert(Rc::new(standing)).clone()
    }

    /// Reports an allow whose own words meet a restriction that its author did not write, and tells whether
    /// it did. A restriction of the author's may be meant to leave only its `unless` to the allow.
    pub(super) fn check_overruled(&mut self, rule: &Rule, command: &CommandRule) -> bool {
        for words in samples(&command.pattern) {
            let standing = self.standing(&Vec::from_iter(words.iter().map(String::as_str)));
            let holds =
                |it: &&Foreign| it.liftable.as_ref().is_none_or(|name| !rule.lifts.contains(name));
            let Some(other) =
                standing.foreign.iter().filter(holds).max_by_key(|it| it.liftable.is_none())
            else {
                continue;
            };
            let (words, Foreign { decision, place, .. }) = (words.join(" "), other);
            let message = format!(
                "this allow does not decide `{words}`: the {decision} rule {place} is stricter"
            );
            let help = other
                .liftable
                .as_deref()
                .map_or("that rule cannot be lifted from here".to_owned(), how_to_lift);
            self.report(Check::Shadowed, rule, None, message, help);
            return true;
        }
        false
    }

    /// Reports a rule that others cover entirely, and tells whether they are stricter.
    pub(super) fn check_cover(
        &mut self,
        index: usize,
        rule: &Rule,
        command: &CommandRule,
        lists: &[Vec<&str>],
    ) -> bool {
        let is_partial = lists.len() > MAX_EXPANSIONS;
        let tried = lists.iter().take(if is_partial { 1 } else { lists.len() });
        let covers: Option<Vec<usize>> =
            tried.map(|words| self.cover(index, words, is_partial)).collect();
        let rules = self.compiled.rules();
        let covers = covers.into_iter().flatten().map(|other| &rules.rules[other]);
        let Some(weakest) = covers.min_by_key(|other| other.decision) else { return false };
        let place = format!(
            "`{}` at {}:{}",
            weakest.summary(),
            rules.files[weakest.location.file].name,
            weakest.location.line
        );
        let is_shadowed = weakest.decision > rule.decision;
        if is_shadowed {
            let message = format!(
                "this {} never decides: the {} rule {place} is stricter",
                rule.decision, weakest.decision
            );
            let name = weakest.name.as_deref().filter(|_| weakest.decision == Decision::Prompt);
            let help =
                "the strictest rule wins, however specific the others; give that one an `unless`";
            self.report(
                Check::Shadowed,
                rule,
                None,
                message,
                name.map_or(help.to_owned(), how_to_lift),
            );
        } else if !command.has_conditions() || rule.decision.restricts() || command.effect.is_none()
        {
            self.dropped[index] = true;
            let message = format!("this rule changes no decision: {place} already covers it");
            self.report(Check::Redundant, rule, None, message, "remove it");
        }
        is_shadowed
    }

    /// The strictest other rule that holds for `words` with any further arguments, and decides no looser.
    fn cover(&mut self, index: usize, words: &[&str], by_lists: bool) -> Option<usize> {
        let (standing, all) = (self.standing(words), &self.compiled.rules().rules);
        let (rule, Subject::Command(command)) = (&all[index], &all[index].subject) else {
            return None;
        };
        let is_cover = |&&(other, is_literal): &&(usize, bool)| {
            let (covering, Subject::Command(wider)) = (&all[other], &all[other].subject) else {
                return false;
            };
            let is_superset = || {
                let mut positions = wider.pattern.iter().zip(&command.pattern);
                wider.pattern.len() <= command.pattern.len()
                    && positions.all(|(wide, narrow)| narrow.iter().all(|word| wide.contains(word)))
            };
            let is_same = covering.decision == rule.decision
                && covering.human_only >= rule.human_only
                && !self.dropped[other]
                && is_literal
                // Under another name, or none, it still holds where this one is lifted, but not the reverse.
                && (covering.name.is_none() || covering.name == rule.name)
                && rule.lifts.iter().all(|name| covering.lifts.contains(name))
                // An allow that spells out what is launched says more than one for the launcher alone.
                && (rule.decision.restricts() || wider.effect == command.effect && (wider.pattern.len() == words.len() || !standing.launches));
            let is_lifted = covering.decision == Decision::Prompt
                && covering.name.as_ref().is_some_and(|name| rule.lifts.contains(name));
            // A restriction holds in spellings that a pattern for its words does not fit.
            let is_plain = || wider.pattern.iter().flatten().all(|word| word.literal().is_some());
            other != index
                && (covering.decision > rule.decision && !is_lifted || is_same)
                && (!rule.decision.restricts() || is_plain())
                && (wider.canonical_matching || !command.canonical_matching)
                && (!by_lists || is_superset())
        };
        standing
            .plain
            .iter()
            .filter(is_cover)
            .map(|&(other, _)| other)
            .max_by_key(|&other| (all[other].decision, Reverse(other)))
    }
}
