//! The expression of `find`, worked out for one file. A test that is not known may go either way.

use execgate_runtime::disk::{FileKind, Filter, Reached};

use crate::filters::Test;

/// What the expression may do with a file.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outcome {
    pub may_take: bool,
    /// It certainly does not go inside.
    pub prunes: bool,
}

/// The values that a part may have.
#[derive(Clone, Copy)]
struct Truth {
    may_hold: bool,
    may_fail: bool,
}

impl From<Option<bool>> for Truth {
    fn from(known: Option<bool>) -> Self {
        Self { may_hold: known != Some(false), may_fail: known != Some(true) }
    }
}

/// Whether a part is worked out at all.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Never,
    Maybe,
    Always,
}

impl Reach {
    fn of(may: bool, may_not: bool) -> Self {
        if !may {
            Self::Never
        } else if may_not {
            Self::Maybe
        } else {
            Self::Always
        }
    }
}

struct Evaluation<'a> {
    rest: &'a [Test],
    file: &'a Reached<'a>,
    outcome: Outcome,
}

pub(crate) fn evaluate(tests: &[Test], file: &Reached<'_>) -> Outcome {
    let mut evaluation = Evaluation { rest: tests, file, outcome: Outcome::default() };
    let whole = evaluation.any(Reach::Always);
    if !evaluation.rest.is_empty() {
        return Outcome { may_take: true, prunes: false };
    }
    // With no action, it prints whatever the whole holds for.
    let prints = whole.may_hold && !tests.iter().any(|test| test.filter == Filter::Action);
    Outcome { may_take: evaluation.outcome.may_take || prints, ..evaluation.outcome }
}

impl Evaluation<'_> {
    fn eat(&mut self, filter: Filter) -> bool {
        self.rest.first().is_some_and(|test| test.filter == filter)
            && self.rest.split_off_first().is_some()
    }

    fn any(&mut self, reach: Reach) -> Truth {
        let mut truth = self.all(reach);
        while self.eat(Filter::Or) {
            let next = self.all(reach.min(Reach::of(truth.may_fail, truth.may_hold)));
            truth = Truth {
                may_hold: truth.may_hold || next.may_hold,
                may_fail: truth.may_fail && next.may_fail,
            };
        }
        truth
    }

    fn all(&mut self, reach: Reach) -> Truth {
        let mut truth = Truth::from(Some(true));
        while self
            .rest
            .first()
            .is_some_and(|test| !matches!(test.filter, Filter::Or | Filter::Close))
        {
            let next = self.one(reach.min(Reach::of(truth.may_hold, truth.may_fail)));
            truth = Truth {
                may_hold: truth.may_hold && next.may_hold,
                may_fail: truth.may_fail || next.may_fail,
            };
        }
        truth
    }

    fn one(&mut self, reach: Reach) -> Truth {
        let Some(test) = self.rest.split_off_first() else { return None.into() };
        Truth::from(match test.filter {
            Filter::Not => {
                let inner = self.one(reach);
                return Truth { may_hold: inner.may_fail, may_fail: inner.may_hold };
            }
            Filter::Open => {
                let inner = self.any(reach);
                self.eat(Filter::Close);
                return inner;
            }
            Filter::Action => {
                self.outcome.may_take |= reach > Reach::Never;
                None
            }
            Filter::Prune => {
                self.outcome.prunes |= reach == Reach::Always;
                Some(true)
            }
            Filter::And | Filter::Depth => Some(true),
            // Its operand may be a link, which `find` does not follow.
            Filter::Kind if self.file.depth == 0 && self.file.kind != FileKind::Folder => None,
            Filter::Kind => match (&test.value[..], self.file.kind) {
                ("f", kind) => Some(kind == FileKind::File),
                ("d", kind) => Some(kind == FileKind::Folder),
                _ => None,
            },
            Filter::Name | Filter::NameAnyCase => match self.file.spelled.file_name() {
                Some(_) => test.matches_name(self.file),
                None => test.matches(self.file.spelled),
            },
            Filter::Path => test.matches(self.file.spelled),
            _ => None,
        })
    }
}
