//! `execgate lint`

use std::{
    io::{self, Write},
    process::ExitCode,
};

use execgate_compiler::{
    analysis::{self, Lint},
    printable,
};
use execgate_runtime::Decision;
use serde_json::json;

use super::{plural, styled_output, write_json};
use crate::{args, config::settings::skipped_in, report::text::style, worker};

pub fn run(args: &args::Lint) -> anyhow::Result<ExitCode> {
    let lints = analysis::lint(&worker::vetted(&args.paths)?)?;
    for note in args.paths.iter().flat_map(|path| skipped_in(path)) {
        writeln!(io::stderr(), "note: {}", printable(&note))?;
    }
    let (notes, findings): (Vec<&Lint>, Vec<&Lint>) =
        lints.iter().partition(|lint| lint.check.is_note());
    let mut out = styled_output();
    if args.json {
        let all = |lints: &[&Lint]| lints.iter().map(|lint| to_json(lint)).collect::<Vec<_>>();
        write_json(&mut out, &json!({ "findings": all(&findings), "notes": all(&notes) }))?;
    } else {
        for lint in findings.iter().chain(&notes) {
            if args.github { annotate(&mut out, lint)? } else { describe(&mut out, lint)? }
        }
        writeln!(out, "{}, {}", plural(findings.len(), "finding"), plural(notes.len(), "note"))?;
    }
    Ok(ExitCode::from(u8::from(!findings.is_empty())))
}

fn to_json(lint: &Lint) -> serde_json::Value {
    let (diagnostic, excerpt) = (&lint.diagnostic, lint.diagnostic.excerpt.as_ref());
    json!({
        "check": lint.check.name(),
        "message": diagnostic.message,
        "help": diagnostic.help,
        "file": diagnostic.path,
        "line": excerpt.map(|excerpt| excerpt.line),
        "column": excerpt.map(|excerpt| excerpt.column),
    })
}

fn describe(out: &mut impl Write, lint: &Lint) -> io::Result<()> {
    let (level, colour) = if lint.check.is_note() {
        ("note", style(Decision::Unmatched))
    } else {
        ("warning", style(Decision::Prompt))
    };
    writeln!(out, "{colour}{level}[{}]{colour:#}: {}\n", lint.check.name(), lint.diagnostic)
}

/// A workflow command, in which `%`, and in a property `:` and `,`, must be escaped.
fn annotate(out: &mut impl Write, lint: &Lint) -> io::Result<()> {
    let diagnostic = &lint.diagnostic;
    let data = |text: &str| printable(text).replace('%', "%25");
    let file = data(diagnostic.path.as_deref().unwrap_or_default())
        .replace(':', "%3A")
        .replace(',', "%2C");
    let (line, column) =
        diagnostic.excerpt.as_ref().map_or((1, 1), |excerpt| (excerpt.line, excerpt.column));
    let (level, help) = (
        if lint.check.is_note() { "notice" } else { "warning" },
        diagnostic.help.as_deref().unwrap_or_default(),
    );
    writeln!(
        out,
        "::{level} file={file},line={line},col={column},title={}::{}%0A{}",
        lint.check.name(),
        data(&diagnostic.message),
        data(help)
    )
}
