//! Compiling in a child process with a hard cap on memory and time.
//!
//! Starlark checks its own limits only between steps, so one expression can
//! exhaust memory or the stack. Here that ends the child, and the parent names
//! the file and the limit. A signing key also stays out of the process that
//! runs the rules.
//!
//! The child prints a line for each file that it enters, an empty line, and
//! then either the errors, or the artifact followed by the files that it read.
//! It exits 2 for errors in the rules, and 3 if they exhausted a limit.

use std::{
    io::{self, BufRead, BufReader, Write},
    path::PathBuf,
    process::{Command, ExitCode, Stdio},
    sync::mpsc,
    time::Duration,
};

use anyhow::{Context, bail};
use execgate_compiler::{
    Release, Source, compile_restrictions, compile_with_progress, limits, printable, seal,
};
use execgate_runtime::{Header, Policy};
use serde::{Deserialize, Serialize};

use crate::{
    args::{Reading, Worker},
    digest,
};

const MAX_MEMORY_BYTES: u64 = 3 << 30;

/// Evaluation has its own limit; this adds time to build the automaton.
const MAX_TIME: Duration = limits::MAX_TIME.saturating_add(Duration::from_secs(10));

/// Evaluating Starlark is mostly allocation, and these take a fifth off its time under glibc.
const ALLOCATOR_SETTINGS: &str = "glibc.malloc.arena_max=1:glibc.malloc.top_pad=67108864:glibc.malloc.mmap_threshold=33554432:glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=60000";

/// The child ended in good order, with errors in the rules.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct InvalidRules(String);

/// A file that went into a policy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    pub path: PathBuf,
    /// Of the very text that was evaluated.
    pub digest: String,
}

/// An artifact, and what follows it.
pub fn split_trailer(bytes: &[u8]) -> anyhow::Result<(&[u8], &[u8])> {
    let len = usize::try_from(Header::parse(bytes)?.artifact_len())?;
    Ok(bytes.split_at(len.min(bytes.len())))
}

/// The sources at `paths`, once a child has shown that evaluating them here is safe.
pub fn vetted(paths: &[PathBuf]) -> anyhow::Result<Vec<Source>> {
    match compile(paths, Reading::Paths) {
        Err(error) if !error.is::<InvalidRules>() => Err(error),
        _ => Ok(paths.iter().map(Source::path).collect()),
    }
}

/// Compiles `paths` in a child process.
pub fn compile(paths: &[PathBuf], reading: Reading) -> anyhow::Result<(Policy, Vec<Input>)> {
    let program = std::env::current_exe().context("cannot find the execgate binary")?;
    let mut command = Command::new(program);
    command
        .arg("worker")
        .arg(format!("{reading:?}").to_lowercase())
        .arg("--")
        .args(paths)
        .env_clear()
        .env("GLIBC_TUNABLES", ALLOCATOR_SETTINGS);
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .context("cannot start the compiler")?;
    let output = child.stdout.take().context("cannot read from the compiler")?;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(receive(BufReader::new(output))));
    let (received, is_late) = match receiver.recv_timeout(MAX_TIME) {
        Ok(received) => (received, false),
        Err(_) => {
            child.kill()?;
            (receiver.recv()?, true)
        }
    };
    let (file, mut body) = received?;
    match child.wait()?.code() {
        Some(0) => {
            let (artifact, trailer) = split_trailer(&body)?;
            let inputs = serde_json::from_slice(trailer)?;
            body.truncate(artifact.len());
            Ok((Policy::load_unsigned(body)?, inputs))
        }
        Some(2) => Err(InvalidRules(String::from_utf8_lossy(&body).into_owned()).into()),
        Some(3) => bail!("{}", String::from_utf8_lossy(&body)),
        _ if is_late => {
            bail!("{file}: compiling exceeded the time limit of {} seconds", MAX_TIME.as_secs())
        }
        _ => bail!(
            "{file}: compiling exceeded the memory limit of {} GiB, or nested values beyond the stack limit",
            MAX_MEMORY_BYTES >> 30
        ),
    }
}

/// The last file that the child entered, and what it printed after the empty line.
fn receive(mut output: impl BufRead) -> io::Result<(String, Vec<u8>)> {
    let mut file = String::new();
    for line in output.by_ref().lines() {
        match line? {
            line if line.is_empty() => break,
            line => file = line,
        }
    }
    let mut body = Vec::new();
    output.read_to_end(&mut body)?;
    Ok((file, body))
}

/// The child's side.
pub fn serve(args: &Worker) -> anyhow::Result<ExitCode> {
    limit_memory();
    #[cfg(unix)]
    lower(rustix::process::Resource::Cpu, 2 * MAX_TIME.as_secs());
    let source = if matches!(args.reading, Reading::Files | Reading::Codex) {
        Source::file
    } else {
        Source::path
    };
    let compile = if args.reading == Reading::Restrictions {
        compile_restrictions
    } else {
        compile_with_progress
    };
    // If the parent is gone, the write at the end fails too.
    let result = compile(&Vec::from_iter(args.paths.iter().map(source)), &|file| {
        _ = writeln!(io::stdout(), "{}", printable(file))
    });
    let (body, code) = match &result {
        Ok(compiled)
            if args.reading == Reading::Codex && !compiled.rules().are_native_to_codex() =>
        {
            (b"a file uses execgate's additions to Codex's language".to_vec(), crate::FAILURE)
        }
        Ok(compiled) => {
            let files = compiled.rules().files.iter().filter(|file| !file.is_builtin);
            let inputs = files.map(|file| Input {
                path: file.path.clone().into(),
                digest: digest::hex(&*file.text),
            });
            let mut body = seal(compiled.policy(), Release::default());
            serde_json::to_writer(&mut body, &Vec::from_iter(inputs))?;
            (body, 0)
        }
        Err(errors) if errors.is_exhaustion() => (errors.to_string().into_bytes(), 3),
        Err(errors) => (errors.to_string().into_bytes(), crate::FAILURE),
    };
    let mut out = io::stdout().lock();
    out.write_all(b"\n")?;
    out.write_all(&body)?;
    out.flush()?;
    // The process is about to end, which frees a large policy faster than dropping it.
    std::mem::forget(result);
    Ok(ExitCode::from(code))
}

#[cfg(unix)]
fn lower(resource: rustix::process::Resource, limit: u64) {
    use rustix::process::{Rlimit, getrlimit, setrlimit};
    let old = getrlimit(resource);
    // Where the system refuses, the compiler's own limits and the parent's clock still hold.
    let _ = setrlimit(
        resource,
        Rlimit { current: Some(old.current.map_or(limit, |old| old.min(limit))), ..old },
    );
}

/// For a process that evaluates rules.
pub fn limit_memory() {
    #[cfg(unix)]
    {
        lower(rustix::process::Resource::Data, MAX_MEMORY_BYTES);
        lower(rustix::process::Resource::Core, 0);
    }
}
