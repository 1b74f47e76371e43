//! A decision and a session learn of the world only through the context's disk and clock.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use execgate_runtime::{
    Context, Decision, Policy, Profile,
    disk::{Clock, Disk, Entries, FileKind, Metadata},
    guardian::{self, Conversation, Fault, Guardian, Model, Turn},
    session::{Action, Config, Layers, Mode, Session},
};

/// `/nowhere/notes` is a file, and `/nowhere/link` leads to a key.
#[derive(Debug)]
struct Fake;

impl Disk for Fake {
    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        match path.to_str().unwrap() {
            "/nowhere" | "/nowhere/" => Ok(FileKind::Folder),
            "/nowhere/notes" => Ok(FileKind::File),
            "/nowhere/link" => Ok(FileKind::Link),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn read_link(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        Ok((self.kind(path)? == FileKind::Link).then(|| "/keys/id_rsa".into()))
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        Ok(Metadata { kind: self.kind(path)?, len: 2, modified: None, is_executable: false })
    }

    fn entries(&self, _: &Path) -> io::Result<Entries<'_>> {
        Ok(Box::new(
            [("notes".into(), FileKind::File), ("link".into(), FileKind::Link)].into_iter(),
        ))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn io::Read + '_>> {
        self.kind(path).map(|_| Box::new(&b"a\n"[..]) as _)
    }
}

#[test]
fn links_wildcards_and_patches_use_the_contexts_disk() {
    let (policy, real) =
        (Policy::builtin(Profile::Standard).unwrap(), Context::new("/nowhere").unwrap().guarded());
    let fake = real.clone().with_disk(Arc::new(Fake));
    for script in ["cat link", "cat ./li*k"] {
        let decisions = [&real, &fake].map(|context| policy.decide(script, context).decision());
        assert_eq!(decisions, [Decision::Allow, Decision::Prompt], "{script}");
    }
    let layers = Layers { request_contract: true, ..Layers::all(false) };
    let mut session = Session::new(policy, fake, Config { layers, ..Config::default() }).unwrap();
    let patch = Action::FilePatch {
        path: "notes".into(),
        old: "a".into(),
        new: "b".into(),
        replace_all: false,
    };
    assert_eq!(session.request(&patch.into()).changes[0].content.as_deref(), Some("b\n"));
}

#[derive(Debug)]
struct Settable(Mutex<SystemTime>);

impl Clock for Settable {
    fn now(&self) -> SystemTime {
        *self.0.lock().unwrap()
    }
}

struct Down;

impl Model for Down {
    fn complete(&self, _: &Conversation, _: Duration) -> Result<Turn, Fault> {
        Err(Fault::Lasting("it is down".to_owned()))
    }
}

#[test]
fn a_dead_reviewer_is_asked_again_by_the_contexts_clock() {
    let clock = Arc::new(Settable(Mutex::new(SystemTime::UNIX_EPOCH)));
    let context = Context::new("/nowhere").unwrap().without_symlinks().with_clock(clock.clone());
    let config = Config { approval: Mode::OnRequest, ..Config::default() };
    let guardian =
        Guardian::new(Down, guardian::Config { max_failures: 1, ..Default::default() }).unwrap();
    let session =
        Session::new(Policy::builtin(Profile::Standard).unwrap(), context, config).unwrap();
    let mut session = session.with_guardian(guardian);
    session.approve_plan();
    let requests = [0, 299, 1].map(|seconds| {
        *clock.0.lock().unwrap() += Duration::from_secs(seconds);
        let reply = session.request(&Action::Shell { command: "git push".into() }.into());
        session.cancel(None);
        reply.review.unwrap().requests
    });
    assert_eq!(requests, [1, 0, 1]);
}
