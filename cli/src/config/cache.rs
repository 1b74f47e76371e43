//! Compiled rules, kept until a file that went into them changes.

use std::{
    fs,
    path::{Path, PathBuf},
};

use execgate_compiler::{Release, files_in, read_text, seal};
use execgate_runtime::Policy;
use serde::{Deserialize, Serialize};

use super::verified;
use crate::{
    args::Reading,
    digest,
    worker::{self, Input},
};

/// Follows the artifact in a cache file.
#[derive(Serialize, Deserialize)]
struct Manifest {
    /// Of the compiler, and of which files there are.
    circumstances: String,
    inputs: Vec<Input>,
}

/// Text that changes when this program does.
pub fn compiler() -> std::io::Result<String> {
    let program = fs::metadata(std::env::current_exe()?)?;
    Ok(format!("{} {:?}", program.len(), program.modified()?))
}

pub fn compile(
    folder: &Path,
    paths: &[PathBuf],
    reading: Reading,
) -> anyhow::Result<(Policy, Vec<Input>)> {
    // A pipe cannot be read twice, and a relative path is another file in another folder.
    let is_stream = |path: &PathBuf| {
        path.starts_with("/dev") || fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir())
    };
    if paths.iter().any(is_stream) {
        return worker::compile(paths, reading);
    }
    let absolute = Vec::from_iter(
        paths.iter().map(|path| std::path::absolute(path).ok().filter(|_| path.exists())),
    );
    let file = folder.join(digest::hex(format!("{reading:?} {paths:?} {absolute:?}")));

    let listed = Vec::from_iter(paths.iter().map(|path| files_in(path).ok()));
    let circumstances = digest::hex(format!("{} {listed:?}", compiler()?));
    if let Some(cached) = read(&file, &circumstances) {
        return Ok(cached);
    }
    let (policy, inputs) = worker::compile(paths, reading)?;
    let manifest = Manifest { circumstances, inputs };
    let mut bytes = seal(&policy, Release::default());
    serde_json::to_writer(&mut bytes, &manifest)?;
    // Without a cache the next call is only slower.
    let _ = verified::keep(&file, &bytes);
    Ok((policy, manifest.inputs))
}

/// Content is compared, since an edit can leave both length and time as they were.
fn read(file: &Path, circumstances: &str) -> Option<(Policy, Vec<Input>)> {
    let (artifact, trailer) = worker::split_trailer(verified::kept(file)?).ok()?;
    let manifest: Manifest = serde_json::from_slice(trailer).ok()?;
    let is_unchanged = |input: &Input| {
        input.path.is_file()
            && read_text(&input.path).is_ok_and(|text| digest::hex(text) == input.digest)
    };
    (manifest.circumstances == circumstances && manifest.inputs.iter().all(is_unchanged))
        .then_some(())?;
    Some((Policy::reopen(artifact, None).ok()?, manifest.inputs))
}
