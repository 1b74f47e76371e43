//! The native module, which `ts/native.ts` describes and `ts/policy.ts` and `ts/session.ts` wrap.

#![expect(missing_docs, reason = "napi's macros add items of their own")]

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use execgate_bindings::{self as shared, Artifact, Progress, Subject, Waiting, runtime::Access};
use napi::{Either, Error, Result, bindgen_prelude::Uint8Array};
use napi_derive::napi;

#[napi]
pub struct Policy(Arc<shared::Policy>);

#[napi]
impl Policy {
    #[napi(factory, catch_unwind)]
    pub fn standard() -> Result<Self> {
        Ok(Self(Arc::new(shared::Policy::standard().map_err(Error::from_reason)?)))
    }

    #[napi(factory, catch_unwind)]
    pub fn configured(command: Option<String>) -> Result<Self> {
        let policy = shared::Policy::configured(command.map(PathBuf::from));
        Ok(Self(Arc::new(policy.map_err(Error::from_reason)?)))
    }

    #[napi(factory, catch_unwind)]
    pub fn load(
        source: Either<String, Uint8Array>,
        keys: Option<Vec<String>>,
        min_serial: f64,
    ) -> Result<Self> {
        let artifact = match source {
            Either::A(path) => Artifact::File(path.into()),
            Either::B(bytes) => Artifact::Bytes(bytes.to_vec()),
        };
        let policy = shared::Policy::load(artifact, keys.as_deref(), min_serial as u64);
        Ok(Self(Arc::new(policy.map_err(Error::from_reason)?)))
    }

    #[napi(catch_unwind)]
    pub fn about(&self) -> Vec<f64> {
        let (rules, serial) = self.0.about();
        vec![rules as f64, serial as f64]
    }

    #[napi(catch_unwind)]
    pub fn at(
        &self,
        workspace: String,
        cwd: String,
        shell: Option<String>,
        disk: bool,
    ) -> Result<Place> {
        self.0
            .place(Path::new(&workspace), Path::new(&cwd), shell.as_deref(), disk)
            .map(Place)
            .map_err(Error::from_reason)
    }

    #[napi(catch_unwind)]
    pub fn lookup(&self, argv: Vec<String>) -> String {
        self.0.lookup(&argv)
    }
}

/// A policy with its folders, so that these need not cross over with each command.
#[napi]
pub struct Place(Arc<shared::Place>);

#[napi]
impl Place {
    /// The decision's place in the order of strictness.
    #[napi(catch_unwind)]
    pub fn decide(&self, script: String) -> u8 {
        self.0.decide(Subject::Script(&script)).decision() as u8
    }

    #[napi(catch_unwind)]
    pub fn decide_argv(&self, argv: Vec<String>) -> u8 {
        self.0.decide(Subject::Argv(&argv)).decision() as u8
    }

    #[napi(catch_unwind)]
    pub fn explain(&self, command: Either<String, Vec<String>>) -> String {
        let subject = match &command {
            Either::A(script) => Subject::Script(script),
            Either::B(argv) => Subject::Argv(argv),
        };
        self.0.explain(subject)
    }

    #[napi(catch_unwind)]
    pub fn explain_file(&self, path: String, access: String) -> Result<String> {
        let access =
            Access::from_name(&access).ok_or_else(|| Error::from_reason("no such access"))?;
        Ok(self.0.explain(Subject::File(&path, access)))
    }

    #[napi(catch_unwind)]
    pub fn opencode(&self) -> Result<Opencode> {
        self.0.opencode().map(Opencode).map_err(Error::from_reason)
    }
}

#[napi]
pub struct Opencode(shared::Opencode);

#[napi]
impl Opencode {
    #[napi(catch_unwind)]
    pub fn objection(&self, id: String, tool: String, arguments: String) -> Result<Option<String>> {
        self.0.objection(&id, &tool, &arguments).map_err(Error::from_reason)
    }

    #[napi(catch_unwind)]
    pub fn observe(&self, id: String) {
        self.0.observe(&id);
    }
}

/// JavaScript polls it: waiting on one of libuv's four threads would hold up the host's file reads.
#[napi]
pub struct Review(Waiting);

#[napi]
impl Review {
    #[napi(catch_unwind)]
    pub fn reply(&self) -> Result<Option<String>> {
        self.0.reply(Duration::ZERO).transpose().map_err(Error::from_reason)
    }
}

#[napi]
pub struct Session(shared::Session);

#[napi]
impl Session {
    #[napi(constructor, catch_unwind)]
    pub fn new(
        policy: Option<&Policy>,
        workspace: String,
        config: String,
        state: Option<String>,
    ) -> Result<Self> {
        let policy = policy.map(|policy| &*policy.0);
        shared::Session::new(policy, Path::new(&workspace), &config, state.map(PathBuf::from))
            .map(Self)
            .map_err(Error::from_reason)
    }

    /// The answer, or the review that will give it.
    #[napi(catch_unwind)]
    pub fn perform(&self, op: String) -> Result<Either<String, Review>> {
        Ok(match self.0.begin(&op).map_err(Error::from_reason)? {
            Progress::Answered(answer) => Either::A(answer),
            Progress::Waiting(waiting) => Either::B(Review(waiting)),
        })
    }
}
