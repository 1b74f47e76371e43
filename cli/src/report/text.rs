//! A verdict with each segment underlined.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use execgate_compiler::{Excerpt, printable};
use execgate_runtime::{Bearing, Decision, Segment, SegmentKind, Verdict, build::reading::quoted};

/// A longer script shows only the segments that decide it, and no more than this many.
const MAX_SEGMENTS: usize = 40;
const MAX_FINDINGS: usize = 5;

pub const DIM: Style = Style::new().dimmed();

pub fn style(decision: Decision) -> Style {
    let colour = match decision {
        Decision::Allow => AnsiColor::Green,
        Decision::Unmatched => AnsiColor::Blue,
        Decision::Prompt => AnsiColor::Yellow,
        Decision::Forbidden => AnsiColor::Red,
    };
    colour.on_default().bold()
}

pub fn write(out: &mut impl Write, verdict: &Verdict<'_>) -> io::Result<()> {
    let (decision, source) = (verdict.decision(), verdict.source());
    let colour = style(decision);
    writeln!(
        out,
        "{colour}{decision}{colour:#}{}",
        if verdict.human_only() { " (only a person may answer)" } else { "" }
    )?;
    if let Some(advice) = verdict.repair() {
        writeln!(out, "{DIM}A hook asks nobody, and tells the agent: {advice}{DIM:#}")?;
    }
    let count = verdict.segments().len();
    if count == 0 {
        return writeln!(out, "\n  the script runs nothing");
    }
    let mut shown = 0;
    for segment in verdict
        .segments()
        .filter(|segment| count <= MAX_SEGMENTS || segment.decision() == decision)
        .take(MAX_SEGMENTS)
    {
        write_segment(out, &source, &segment)?;
        shown += 1;
    }
    if shown < count {
        writeln!(out, "\n  {DIM}and {} more segments; --json lists all{DIM:#}", count - shown)?;
    }
    Ok(())
}

fn write_segment(out: &mut impl Write, source: &str, segment: &Segment<'_, '_>) -> io::Result<()> {
    let (decision, findings) = (segment.decision(), segment.findings());
    let (colour, parts) = (style(decision), Excerpt::parts(source, segment.span()));
    write!(
        out,
        "\n  {}\n  {colour}{} {decision}{colour:#}",
        parts.concat(),
        Excerpt::underline(&parts)
    )?;
    match segment.reason() {
        Some(reason) => writeln!(out, ": {}", printable(&reason))?,
        None => writeln!(out)?,
    }
    let command = segment.words().collect::<Vec<_>>().join(" ");
    let is_respelled = !source.get(segment.span()).is_some_and(|text| {
        text.replace(['"', '\''], "").contains(&command.replace(['"', '\''], ""))
    });
    if segment.kind() == SegmentKind::Command && is_respelled {
        writeln!(out, "    read as {}", printable(&quoted(&command)))?;
    }
    if let Some(launcher) = segment.launcher() {
        writeln!(out, "    run by {}", printable(&quoted(&launcher)))?;
    }
    // An allow beside a restriction decides nothing.
    let deciding =
        findings.iter().filter(|finding| !decision.restricts() || finding.decision.restricts());
    for finding in deciding.take(MAX_FINDINGS) {
        let (rule, is_miss) = (finding.rule, matches!(finding.bearing, Bearing::Missed(..)));
        write!(
            out,
            "    {}{} {}",
            if is_miss { "nearest: " } else { "" },
            rule.decision(),
            printable(rule.summary())
        )?;
        writeln!(out, " {DIM}({}:{}){DIM:#}", printable(rule.file()), rule.line())?;
        let how = finding.detail().filter(|_| !is_miss);
        for line in how
            .as_deref()
            .into_iter()
            .chain(finding.justification().into_iter().flat_map(str::lines))
        {
            writeln!(out, "      {}", printable(line))?;
        }
    }
    Ok(())
}
