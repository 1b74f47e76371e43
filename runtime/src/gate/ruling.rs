//! What the gate makes of a request.

use crate::{Context, Decision, Effect, Finding, Segment, SegmentKind, Verdict, disk::Digest};

/// The ruling on one thing that a request does.
#[derive(Debug)]
pub(crate) enum Part<'p> {
    Command(Verdict<'p>),
    Call(Verdict<'p>),
    List(Verdict<'p>),
    Read(Verdict<'p>),
    Search(Verdict<'p>),
    Edit {
        verdict: Verdict<'p>,
        /// A rule restricts reading the file, which the edit or its diff could show.
        is_secret: bool,
        /// Another file is moved there.
        is_arrival: bool,
    },
    /// Neither a command nor a file.
    Other {
        decision: Decision,
        human_only: bool,
        reason: String,
    },
}

impl<'p> Part<'p> {
    pub fn verdict(&self) -> Option<&Verdict<'p>> {
        match self {
            Self::Command(verdict)
            | Self::Call(verdict)
            | Self::List(verdict)
            | Self::Read(verdict)
            | Self::Search(verdict)
            | Self::Edit { verdict, .. } => Some(verdict),
            Self::Other { .. } => None,
        }
    }

    fn decision(&self) -> Decision {
        match self {
            Self::Other { decision, .. } => *decision,
            _ => self.verdict().map(Verdict::decision).unwrap_or_default(),
        }
    }
}

/// The decision on a request, and all that a host needs to act on it.
#[derive(Debug)]
pub struct Ruling<'p> {
    pub(crate) parts: Vec<Part<'p>>,
}

impl<'p> Ruling<'p> {
    pub(super) fn and(mut self, other: Self) -> Self {
        self.parts.extend(other.parts);
        self
    }

    /// The strictest decision on anything that the request does.
    pub fn decision(&self) -> Decision {
        self.parts.iter().map(Part::decision).max().unwrap_or_default()
    }

    /// One printable line that says why.
    pub fn reason(&self) -> String {
        let decision = self.decision();
        match self.parts.iter().find(|part| part.decision() == decision) {
            Some(Part::Other { reason, .. }) => reason.clone(),
            part => part.and_then(Part::verdict).map(Verdict::reason).unwrap_or_default(),
        }
    }

    /// What the rules that ask tell an agent to do instead. A ban's [reason](Self::reason) has that already.
    pub fn advice(&self) -> Option<&'p str> {
        let is_prompt = self.decision() == Decision::Prompt;
        self.findings().filter(|_| is_prompt).find_map(|finding| finding.advice())
    }

    /// Advice for the agent, if it can spare everyone a prompt by changing its request.
    pub fn repair(&self) -> Option<String> {
        let asking = self.parts.iter().filter(|part| part.decision().restricts());
        let advice = asking.map(|part| part.verdict()?.repair()).collect::<Option<Vec<_>>>()?;
        advice.into_iter().next()
    }

    /// Whether a command empties a file before it has read it.
    pub fn empties_input(&self) -> bool {
        self.segments().any(|segment| segment.empties_input().is_some())
    }

    /// The greatest effect.
    pub fn effect(&self) -> Effect {
        let effects = self.parts.iter().map(|part| part.verdict().map(Verdict::effect));
        effects.map(Option::unwrap_or_default).max().unwrap_or_default()
    }

    /// If anyone is asked, it has to be a person.
    pub fn human_only(&self) -> bool {
        self.parts.iter().any(|part| match part {
            Part::Edit { is_secret: true, .. } => true,
            Part::Other { human_only, .. } => *human_only,
            _ => part.verdict().is_some_and(Verdict::human_only),
        })
    }

    /// What it shows or writes may be secret.
    pub fn is_secret(&self) -> bool {
        self.parts.iter().any(|part| match part {
            Part::Command(verdict) => verdict.may_expose_secrets(),
            Part::List(verdict) | Part::Read(verdict) | Part::Search(verdict) => {
                verdict.decision().restricts()
            }
            Part::Edit { is_secret, .. } => *is_secret,
            Part::Call(_) => false,
            // An argument of the call may name a protected file.
            Part::Other { human_only, .. } => *human_only && matches!(self.parts[0], Part::Call(_)),
        })
    }

    /// Whether it changes the content of a file that is, or may be, in the workspace.
    pub fn edits_workspace(&self, context: &Context) -> bool {
        self.verdicts().any(|verdict| {
            let is_inside = |path: &[u8]| context.real_anchors().in_workspace(path);
            let mut touches = verdict.touches().iter();
            let writes_inside = touches.any(|touch| touch.path.as_deref().is_none_or(is_inside));
            let mut edits = verdict.segments().filter(Segment::edits);
            edits.any(|segment| writes_inside || segment.files_written().len() == 0)
        })
    }

    /// Whether it changes files that its words do not name, as a formatter does.
    pub fn edits_unnamed_files(&self) -> bool {
        self.commands().any(|command| command.edits() && command.files_written().len() == 0)
    }

    /// Whether it may run a program on configuration that the agent could have made. A sandbox keeps
    /// the agent from changing only the repository at the top of the workspace, and a `HEAD` there
    /// would make that folder a repository of its own.
    pub fn may_use_another_repository(&self, context: &Context) -> bool {
        self.verdicts().map(Verdict::runs_configured_program).any(|(at_all, elsewhere)| {
            elsewhere || at_all && context.disk().kind(&context.workspace().join("HEAD")).is_ok()
        })
    }

    /// The verdict on each command and on each file.
    pub fn verdicts(&self) -> impl Iterator<Item = &Verdict<'p>> {
        self.parts.iter().filter_map(Part::verdict)
    }

    /// Changes if any file does whose code the request runs. `None` if it runs none.
    pub fn code_digest(&self) -> Option<String> {
        let files = self.verdicts().flat_map(Verdict::files_read);
        let digests = Vec::from_iter(files.map(|(file, content)| {
            [Digest::of_bytes(file.as_os_str().as_encoded_bytes()), Digest::of_bytes(content)]
        }));
        serde_json::to_string(&Digest::of(&digests)).ok().filter(|_| !digests.is_empty())
    }

    /// The verdicts as `execgate check --json` prints them.
    pub fn to_json(&self) -> Vec<serde_json::Value> {
        self.verdicts().map(|verdict| serde_json::to_value(verdict).unwrap_or_default()).collect()
    }

    /// Each command that the request can run.
    pub fn commands(&self) -> impl Iterator<Item = Segment<'_, 'p>> {
        self.segments().filter(|segment| segment.kind() == SegmentKind::Command)
    }

    /// Each rule that bears on anything that the request does.
    pub fn findings(&self) -> impl Iterator<Item = Finding<'p>> {
        self.segments().flat_map(|segment| segment.findings())
    }

    fn segments(&self) -> impl Iterator<Item = Segment<'_, 'p>> {
        self.verdicts().flat_map(Verdict::segments)
    }
}
