//! The patch parser and what applies its result. The input is a patch, a NUL, and the file `f`.

#![no_main]

use std::{fs, sync::LazyLock};

use execgate_runtime::{
    Context, Policy, Profile, Stack,
    secrets::Detector,
    session::{Action, Config, Layers, Session, Status},
};

static POLICY: LazyLock<Stack> =
    LazyLock::new(|| Policy::builtin(Profile::Session).expect("it loads").into());
static FOLDER: LazyLock<tempfile::TempDir> =
    LazyLock::new(|| tempfile::tempdir().expect("a folder"));

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (patch, file) = input.split_once('\0').unwrap_or((input, "a\nb\nc\n"));
    fs::write(FOLDER.path().join("f"), file).expect("a writable folder");
    let context = Context::new(FOLDER.path()).expect("an absolute path");
    let config = Config {
        layers: Layers { request_contract: true, ..Layers::all(false) },
        ..Config::default()
    };
    let mut session =
        Session::new(POLICY.clone(), context.clone(), config).expect("valid settings");

    let action = Action::ApplyPatch { patch: patch.to_owned() };
    let named = action.paths_written().unwrap_or_default();
    let reply = session.request(&action.into());
    assert_eq!(reply.status == Status::Proceed, !reply.changes.is_empty());
    for change in reply.changes {
        assert!(
            named.iter().any(|path| context.locate(path) == change.path),
            "a file that no rule saw"
        );
    }

    let (old, new) = patch.split_once('|').unwrap_or((patch, ""));
    let action =
        Action::FilePatch { path: "f".into(), old: old.into(), new: new.into(), replace_all: true };
    let patched = session.request(&action.into()).changes.pop().and_then(|change| change.content);
    if !input.contains(['\r', '\u{feff}']) {
        assert!(patched.is_none_or(|patched| patched == file.replace(old, new)));
    }
    Detector::default().mask(input);
});
