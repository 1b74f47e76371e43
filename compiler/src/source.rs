//! Where rules come from: files, folders, text, and what is built in.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

macro_rules! built_in {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../rules/", $name, ".rules")))),*]
    };
}

/// Evaluated before every policy.
pub(crate) const PRELUDE: &[(&str, &str)] = built_in![
    "prelude/environment",
    "prelude/launchers",
    "prelude/files",
    "prelude/searches",
    "prelude/git",
    "prelude/build",
    "prelude/formatters",
    "prelude/outputs",
    "prelude/remote",
    "prelude/secrets",
    "prelude/targets",
    "prelude/tools",
    "prelude/tasks",
    "prelude/interpreters",
    "prelude/calls",
    "prelude/databases",
    "prelude/tooling",
    "prelude/spellings",
];

const PACKS: &[(&str, &str)] = built_in![
    "std/standard",
    "std/read-only",
    "std/strict",
    "std/session",
    "std/review",
    "std/routing",
    "std/inspect",
    "std/git-read",
    "std/git",
    "std/build",
    "std/edit",
    "std/destructive",
    "std/secrets",
    "std/unsaved",
    "std/network",
    "std/cloud",
    "std/databases",
    "std/rust",
    "std/go",
    "std/node",
    "std/python",
    "std/make",
    "std/jvm",
    "std/languages",
    "std/publishing",
    "std/migrations",
    "std/machine",
    "std/containers",
    "std/kubernetes",
    "std/infrastructure",
    "std/providers",
    "std/hosting",
    "std/version-control",
    "std/help",
    "std/unknown",
    "std/tools",
    "std/protect",
    "std/common"
];

/// The names of the standard packs, such as `std/git`.
pub fn pack_names() -> impl Iterator<Item = &'static str> {
    PACKS.iter().map(|&(name, _)| name)
}

/// The text of a standard pack, or of a part of the prelude.
pub fn built_in_text(name: &str) -> Option<&'static str> {
    PACKS.iter().chain(PRELUDE).find(|&&(own, _)| own == name).map(|&(_, text)| text)
}

const WITHOUT: &str = " without ";

/// A path for [`Source::path`] that stands for `pack` less the rules with these `names`.
pub fn pack_without(pack: &str, names: &[String]) -> PathBuf {
    names.iter().fold(pack.to_owned(), |path, name| path + WITHOUT + name).into()
}

pub(crate) fn split_without(path: &str) -> (String, Vec<String>) {
    let mut parts = path.split(WITHOUT).map(str::to_owned);
    (parts.next().unwrap_or_default(), parts.collect())
}

pub(crate) fn pack(name: &str) -> Option<(&'static str, &'static str)> {
    PACKS.iter().copied().find(|&(pack, _)| pack == name)
}

/// Some rules to compile.
#[derive(Clone, Debug)]
pub struct Source(pub(crate) Origin);

#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Path(PathBuf),
    File(PathBuf),
    Edited { path: PathBuf, text: String },
    Text { name: String, text: String },
}

impl Source {
    /// A standard pack (`std/NAME`), a file, or a folder of `*.rules` files.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self(Origin::Path(path.into()))
    }

    /// A file, whatever its name.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(Origin::File(path.into()))
    }

    /// A file as it would be with this `text`.
    pub fn edited(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self(Origin::Edited { path: path.into(), text: text.into() })
    }

    /// Rules in memory. They can include standard packs, but no files.
    pub fn text(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self(Origin::Text { name: name.into(), text: text.into() })
    }
}

/// The `*.rules` files directly inside `folder`, in order.
pub fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        // Editors and macOS leave these beside the real file.
        let is_leftover = path
            .file_name()
            .is_some_and(|name| matches!(name.as_encoded_bytes(), [b'.', b'_' | b'#', ..]));
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rules"))
            && !is_leftover
            && !path.is_dir()
        {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// Whether it looks like the end of a word, and is none to the shell.
pub(crate) fn is_false_space(c: char) -> bool {
    c.is_whitespace() && !c.is_ascii()
}
