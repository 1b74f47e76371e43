//! Verdicts in words.

use std::{borrow::Cow, fmt::Write};

use crate::{
    Bearing, Decision, Effect, Exemption, Finding, Rule, Segment, SegmentKind, Shortfall, Verdict,
    judge::matcher::Mend,
};

/// [`Verdict::reason`] tells of this many segments.
const MAX_REASONS: usize = 3;

impl Verdict<'_> {
    /// One printable line that names the deciding segments, their rules and the authors' reasons.
    pub fn reason(&self) -> String {
        let (source, mut text) = (self.source(), String::with_capacity(256));
        let deciding = self.segments().filter(|segment| segment.decision() == self.decision());
        for segment in deciding.take(MAX_REASONS) {
            text += if text.is_empty() { "" } else { " " };
            text += &quoted(source.get(segment.span()).unwrap_or_default());
            text += &segment.way();
            text += ": ";
            let findings = segment.findings();
            match (reason(&segment, &findings), findings.first()) {
                (Some(reason), _) => text += &(reason + "."),
                (None, Some(finding)) => finding.tell(&mut text),
                (None, None) => {}
            }
        }
        match printable(&text) {
            _ if text.is_empty() => "the script runs nothing.".to_owned(),
            Cow::Owned(escaped) => escaped,
            Cow::Borrowed(_) => text,
        }
    }
}

impl Verdict<'_> {
    /// Advice for the agent, if this is a prompt that it can spare everyone by changing its request.
    pub fn repair(&self) -> Option<String> {
        let asking = self.segments().filter(|segment| segment.decision().restricts());
        (self.decision() == Decision::Prompt).then_some(())?;
        if let Some(file) = asking.clone().find_map(|segment| segment.empties_input()) {
            return Some(printable(&format!("{}.", emptied_input(&file))).into_owned());
        }
        let mut mends = asking.map(|segment| segment.mends()).collect::<Option<Vec<_>>>()?.concat();
        mends.sort();
        mends.dedup();
        let advice = mends.chunk_by(|a, b| a.0 == b.0).map(|group| {
            let files = Vec::from_iter(group.iter().take(MAX_REASONS).map(|(_, file)| format!("`{file}`"))).join(", ");
            match group[0] {
                (Mend::ReadFirst, _) => format!(
                    "this would replace {files}, whose content is not saved in git, and which you have not seen as it is now. Read it first, or write to a new file."
                ),
                (Mend::LeaveOut, ref file) => format!(
                    "this would take in {files}, which is protected. Leave it out: name the files or a narrower folder, or give the tool a filter such as grep's --exclude={}.",
                    file.rsplit('/').next().unwrap_or(file)
                ),
            }
        });
        Some(printable(&Vec::from_iter(advice).join(" Also, ")).into_owned())
    }
}

fn emptied_input(file: &str) -> String {
    format!(
        "this empties {} before it is read. Write to another file, and then rename that",
        quoted(file)
    )
}

impl Rule<'_> {
    /// Its name if it has one, and where it is.
    pub fn place(&self) -> String {
        let name = self.name().map(|name| format!("{name} ")).unwrap_or_default();
        format!("{name}at {}:{}", self.file(), self.line())
    }
}

impl<'p> Finding<'p> {
    /// The author's reason, unless that would make a guess sound like a disaster.
    pub fn justification(&self) -> Option<&'p str> {
        self.rule.justification().filter(|_| !self.is_overstated())
    }

    /// The same for the author's advice to an agent.
    pub fn advice(&self) -> Option<&'p str> {
        self.rule.advice().filter(|_| !self.is_overstated())
    }

    fn is_overstated(&self) -> bool {
        self.decision < self.rule.decision() && self.rule.decision().restricts()
    }

    fn tell(&self, text: &mut String) {
        let Bearing::Possible(word) = &self.bearing else {
            // A file tool's segment has just shown its path.
            if let Bearing::Path(path) = &self.bearing
                && !text.ends_with(&format!("{}: ", quoted(path)))
            {
                *text += &format!("{} ", quoted(path));
            }
            return cite(text, self.rule, "matches");
        };
        let (rule, unknown) = (
            self.rule,
            match word.as_deref() {
                Some(word) if !word.contains('…') => format!("through {}", quoted(word)),
                Some(word) if word != "…" => {
                    format!("since part of {} is only known when it runs", quoted(word))
                }
                None => "since not all that it acts on or reads is known".to_owned(),
                _ => "since a word is only known when it runs".to_owned(),
            },
        );
        *text += &format!("could match the {} rule {}, {unknown}.", rule.decision(), rule.place());
        text.extend(self.justification().into_iter().flat_map(|why| [" ", why]));
    }
}

pub(crate) fn cite(text: &mut String, rule: Rule<'_>, verb: &str) {
    // Writing to a string cannot fail.
    let _ = write!(text, "{verb} the {} rule {}.", rule.decision(), rule.place());
    // Only the agent reads about a ban. A prompt is for a person.
    let advice = rule.advice().filter(|_| rule.decision() == Decision::Forbidden);
    text.extend(
        rule.justification().into_iter().chain(advice).flat_map(|sentence| [" ", sentence]),
    );
}

impl Segment<'_, '_> {
    /// Its [chain](Self::chain) as text to go after the command, as in `` → package.json:7 pretest → `rm a` ``.
    pub fn way(&self) -> String {
        let chain = self.chain();
        let places = chain.iter().map(|link| format!(" → {link}"));
        let last = chain.last().filter(|link| !link.text.is_empty());
        places.chain(last.map(|link| format!(" → {}", quoted(&link.text)))).collect()
    }
    /// Why it has its decision, where no rule gives it.
    pub fn reason(&self) -> Option<String> {
        reason(self, &self.findings())
    }
}

impl Finding<'_> {
    /// How the segment came to match the rule, unless it did so word for word.
    pub fn detail(&self) -> Option<String> {
        bearing_text(&self.bearing)
    }
}

/// Whether a terminal would act on it, or hide it, rather than show it.
pub fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{61c}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// Text that is safe to show in a terminal: controls and direction overrides are escaped.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_plain = text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'));
    if is_plain || !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::new();
    for c in text.chars() {
        if is_hidden(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    Cow::Owned(shown)
}

/// A word is cut after this many characters.
const MAX_WORD_LEN: usize = 80;

/// A word in backticks, cut if it is long.
pub fn quoted(word: &str) -> String {
    match word.char_indices().nth(MAX_WORD_LEN) {
        Some((end, _)) => format!("`{}…`", &word[..end]),
        None => format!("`{word}`"),
    }
}

/// Why a segment has its decision, where no rule gives it.
pub(crate) fn reason(segment: &Segment<'_, '_>, findings: &[Finding<'_>]) -> Option<String> {
    let subject = || quoted(&segment.words().next().unwrap_or_default());
    Some(match (segment.kind(), segment.exemption()) {
        (SegmentKind::Unreadable(flaw), _) => format!("cannot be read: {flaw}"),
        _ if segment.approves_itself() => {
            "only the user may change what execgate lets through; ask them to run this".to_owned()
        }
        _ if segment.decision() == Decision::Prompt
            && let Some(file) = segment.empties_input() =>
        {
            emptied_input(&file)
        }
        _ if segment.reads_private() && findings.iter().all(|it| !it.decision.restricts()) => {
            "may read execgate's records, which hold the commands of every project".to_owned()
        }
        _ if segment.writes_protected() => format!(
            "{} a protected file, of git or of the policy itself; only the user may change it",
            if segment.decision() == Decision::Forbidden { "writes" } else { "may write" }
        ),
        (_, Some(Exemption::Launcher)) => "only launches what follows".to_owned(),
        (_, Some(Exemption::Spelled)) => "the allow for its launcher covers it".to_owned(),
        (_, Some(Exemption::Function)) => "calls a function of this script".to_owned(),
        (_, Some(Exemption::Script)) => "runs a script, whose commands are judged".to_owned(),
        (_, Some(_)) => "stays within the script".to_owned(),
        (SegmentKind::Read, _) if segment.decision() == Decision::Allow => {
            "no rule restricts reading it".to_owned()
        }
        _ if segment.decision() != Decision::Unmatched => return None,
        (SegmentKind::Variable, _) => {
            format!("sets {}, which is not known to be harmless", subject())
        }
        (SegmentKind::Read, _) if segment.effect() == Effect::Run => {
            "could open a network connection".to_owned()
        }
        (SegmentKind::Read, _) => "no path rule allows reading it".to_owned(),
        (SegmentKind::Write, _) => format!(
            "no path rule allows writing {}",
            quoted(&segment.files_written().next().unwrap_or_default())
        ),
        _ => match findings.first().map(|finding| &finding.bearing) {
            Some(Bearing::Missed(shortfall, word)) => shortfall_text(*shortfall, word.as_deref()),
            _ => "no rule matches".to_owned(),
        },
    })
}

/// How the segment came to match the rule, unless it did so word for word.
pub(crate) fn bearing_text(bearing: &Bearing) -> Option<String> {
    Some(match bearing {
        Bearing::Respelled(Some(word)) => format!("matches through {}", quoted(word)),
        Bearing::Respelled(None) => "matches in another spelling".to_owned(),
        Bearing::Path(path) => format!("matches the path {}", quoted(path)),
        Bearing::Possible(Some(word)) if word != "…" => {
            format!("could match through {}", quoted(word))
        }
        Bearing::Possible(None) => {
            "could match, since not all that it acts on or reads is known".to_owned()
        }
        Bearing::Possible(_) => "could match, since a word is only known when it runs".to_owned(),
        Bearing::Missed(shortfall, word) => shortfall_text(*shortfall, word.as_deref()),
        Bearing::Literal => return None,
    })
}

fn shortfall_text(shortfall: Shortfall, word: Option<&str>) -> String {
    let word =
        word.filter(|&word| word != "…").map_or_else(|| "an unknown word".to_owned(), quoted);
    match shortfall {
        Shortfall::ProgramPath => {
            format!("{word} is neither a listed path nor in a system directory")
        }
        Shortfall::Variable => format!("{word} sets a variable that is not known to be harmless"),
        Shortfall::GlobalOption => format!("the option {word} is not known to be harmless"),
        Shortfall::Excepted => format!("{word} is in the allow's `unless`"),
        Shortfall::MaybeExcepted => format!("{word} could be in the allow's `unless`"),
        Shortfall::Missing => {
            "what the allow's `containing` asks for is not certainly there".to_owned()
        }
        Shortfall::NotListed => format!("{word} is not in the allow's `only`"),
        Shortfall::TooManyOperands => {
            "there may be more operands than the allow's `max_operands`".to_owned()
        }
        Shortfall::OptionForWildcard => {
            format!("{word} may be an option, which the allow's wildcard does not stand for")
        }
        Shortfall::UndeclaredOption => format!(
            "{word} may be an option that the prelude does not declare, and some options of this program write, run or read files"
        ),
        Shortfall::ThroughLink => format!("{word} leads out of the workspace through a link"),
        Shortfall::Configuration => {
            "the repository's own configuration names a program to run, holds a password, or is not known".to_owned()
        }
        Shortfall::UnseenCommits => {
            "its commits could overwrite a file that git ignores; fetch in a call of its own, and name each commit".to_owned()
        }
        Shortfall::UnknownBranch => {
            "it is not known which files git would overwrite".to_owned()
        }
        Shortfall::Target => {
            "not all that it acts on is known to be in the allow's `target`".to_owned()
        }
        Shortfall::UnknownPatch => "it is not known which files the patch changes".to_owned(),
        Shortfall::Input => "its input is not known to be in the allow's `input`".to_owned(),
        Shortfall::OutsideWorkspace => {
            "the allow holds only while the working folder is in the workspace".to_owned()
        }
    }
}
