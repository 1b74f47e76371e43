//! What the Python and Node packages share: the runtime, with plain values in and JSON out.
//! Each error is its message.

use std::{
    fmt::Display,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError, mpsc},
    thread,
    time::Duration,
};

use execgate_config::{Places, Purpose, Setup};
use execgate_hosts::agents::opencode;
pub use execgate_runtime as runtime;
use execgate_workspace::informed;
use runtime::{
    Access, Context, Profile, PublicKey, Shell, Stack, Trust, Verdict,
    files::read_text,
    guardian::Cancel,
    session::{self, Answer, Begun, Config, Shared},
};
use serde_json::json;

/// A result whose error is a message.
pub type Outcome<T> = Result<T, String>;

/// Named in the error if the command is needed and is not on `PATH`.
const USUAL_COMMAND: &str = "/usr/local/bin/execgate";

/// With its causes.
fn message(error: impl Display) -> String {
    format!("{error:#}")
}

/// A host's thread may have less stack than the deepest script needs.
#[inline]
fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(1 << 20, 2 << 20, work)
}

/// An artifact.
#[derive(Debug)]
pub enum Artifact {
    /// In a file.
    File(PathBuf),
    /// In memory.
    Bytes(Vec<u8>),
}

/// What to decide.
#[derive(Clone, Copy, Debug)]
pub enum Subject<'a> {
    /// A bash script.
    Script(&'a str),
    /// A program and its arguments.
    Argv(&'a [String]),
    /// A file tool's access.
    File(&'a str, Access),
}

/// A loaded policy.
#[derive(Debug)]
pub struct Policy {
    stack: Arc<Stack>,
    /// The files that it came from, which no command may write.
    files: Vec<PathBuf>,
    /// The user's configuration, to which each workspace adds its own rules.
    setup: Option<Setup>,
    /// The shell of a call that names none.
    shell: Shell,
    recent: Mutex<Option<Recent>>,
}

/// The last place, with what it was made for.
#[derive(Debug)]
struct Recent {
    folders: [PathBuf; 2],
    has_disk: bool,
    place: Arc<Place>,
}

/// A policy in one workspace and folder.
#[derive(Debug)]
pub struct Place {
    stack: Arc<Stack>,
    context: Context,
}

impl Policy {
    fn new(policy: runtime::Policy, files: Vec<PathBuf>) -> Self {
        Self::of_stack(policy.into(), files, None)
    }

    fn of_stack(stack: Stack, files: Vec<PathBuf>, setup: Option<Setup>) -> Self {
        Self {
            stack: Arc::new(stack),
            files,
            setup,
            shell: Shell::of_user(),
            recent: Mutex::default(),
        }
    }

    /// What the hooks decide by. Rules files are compiled by `command`, or else by `execgate` on `PATH`.
    pub fn configured(command: Option<PathBuf>) -> Outcome<Self> {
        let search = std::env::var_os("PATH").unwrap_or_default();
        let mut listed = std::env::split_paths(&search).map(|folder| folder.join("execgate"));
        let compiler = command.or_else(|| listed.find(|path| path.is_absolute() && path.is_file()));
        let compiler =
            std::path::absolute(compiler.unwrap_or(USUAL_COMMAND.into())).map_err(message)?;
        let places = Places { compiler, ..Places::find().map_err(message)? };
        let setup =
            Setup::load_from(places, &Default::default(), Purpose::Check).map_err(message)?;
        Ok(Self::of_stack(Stack::new(setup.layers().iter().cloned()), Vec::new(), Some(setup)))
    }

    /// Its policies in the workspace of `context`, and that with what no agent may write.
    fn in_force(&self, context: Context) -> Outcome<Place> {
        let Some(setup) = self.setup.clone() else {
            let context = self.files.iter().try_fold(context, Context::with_protected);
            return Ok(Place {
                stack: self.stack.clone(),
                context: context.map_err(message)?.guarded(),
            });
        };
        let in_force = setup.for_workspace(&context.workspace()).map_err(message)?;
        Ok(Place {
            context: in_force.guard(context).map_err(message)?,
            stack: Arc::new(in_force.stack),
        })
    }

    /// `std/standard`.
    pub fn standard() -> Outcome<Self> {
        Ok(Self::new(runtime::Policy::builtin(Profile::Standard).map_err(message)?, Vec::new()))
    }

    /// Each key is PEM text, or the path of a file that holds it. With `None`, no signature is checked.
    pub fn load(artifact: Artifact, keys: Option<&[String]>, min_serial: u64) -> Outcome<Self> {
        let mut files = Vec::new();
        let unreadable = |path: &Path, error| format!("cannot read {}: {error}", path.display());
        let mut key = |text: &String| {
            let path = Path::new(text);
            let pem = if text.contains("-----") { Ok(text.clone()) } else { read_text(path) };
            files.extend(std::path::absolute(path).ok().filter(|_| path.is_file()));
            PublicKey::all_from_pem(&pem.map_err(|error| unreadable(path, error))?).map_err(message)
        };
        let keys =
            keys.map(|keys| keys.iter().map(&mut key).collect::<Outcome<Vec<_>>>()).transpose()?;
        let keys = keys.map(|keys| keys.concat());
        let bytes = match artifact {
            Artifact::Bytes(bytes) => bytes,
            // A device could go on for ever.
            Artifact::File(path) if path.exists() && !path.is_file() => {
                return Err(format!("{} is no file", path.display()));
            }
            Artifact::File(path) => {
                files.extend(std::path::absolute(&path));
                fs::read(&path).map_err(|error| unreadable(&path, error))?
            }
        };
        let policy = match keys {
            Some(keys) => runtime::Policy::load(bytes, &Trust::new(keys).min_serial(min_serial)),
            None => runtime::Policy::load_unsigned(bytes),
        };
        Ok(Self::new(policy.map_err(message)?, files))
    }

    /// How many rules it has, and its serial.
    pub fn about(&self) -> (usize, u64) {
        let layer = self.stack.layers().first();
        layer.map(|policy| (policy.rules().len(), policy.header().serial)).unwrap_or_default()
    }

    /// The place for an absolute `workspace`, and a `cwd` that may be relative to it. Without `disk`, no file exists there.
    pub fn place(
        &self,
        workspace: &Path,
        cwd: &Path,
        shell: Option<&str>,
        disk: bool,
    ) -> Outcome<Arc<Place>> {
        let shell = shell
            .map_or(Some(self.shell), Shell::from_name)
            .ok_or("the shell must be bash or zsh")?;
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        match &*recent {
            Some(Recent { folders: [a, b], has_disk, place })
                if (a.as_os_str(), b.as_os_str()) == (workspace.as_os_str(), cwd.as_os_str())
                    && (place.context.shell(), *has_disk) == (shell, disk) =>
            {
                Ok(place.clone())
            }
            _ => {
                let context = Context::new(workspace)
                    .and_then(|context| context.with_cwd(workspace.join(cwd)));
                let context = context.map_err(message)?.with_shell(shell);
                let context = if disk { informed(context) } else { context.without_symlinks() };
                let place = Arc::new(self.in_force(context)?);
                let folders = [workspace.into(), cwd.into()];
                *recent = Some(Recent { folders, has_disk: disk, place: place.clone() });
                Ok(place)
            }
        }
    }

    /// Codex's answer, as JSON. Of several layers, the strictest counts.
    pub fn lookup(&self, argv: &[String]) -> String {
        let matches = Vec::from_iter(
            self.stack.layers().iter().flat_map(|policy| policy.lookup(argv).matches()),
        );
        let decision = matches.iter().map(|found| found.rule.decision()).max().unwrap_or_default();
        let matches = matches
            .iter()
            .map(|found| json!({ "rule": found.rule, "prefix": argv.get(..found.len) }));
        json!({ "decision": decision, "matches": Vec::from_iter(matches) }).to_string()
    }
}

impl Place {
    /// The runtime's verdict.
    #[inline]
    pub fn decide(&self, subject: Subject<'_>) -> Verdict<'_> {
        let context = &self.context;
        with_stack(|| match subject {
            Subject::Script(script) => self.stack.decide(script, context),
            Subject::Argv(argv) => self.stack.decide_argv(argv, context),
            Subject::File(path, access) => self.stack.decide_file(path, access, context),
        })
    }

    /// The verdict as `execgate check --json` prints it, with its `reason`.
    pub fn explain(&self, subject: Subject<'_>) -> String {
        let verdict = self.decide(subject);
        let mut json = json!(verdict);
        json["reason"] = verdict.reason().into();
        json.to_string()
    }

    /// The plugin for opencode.
    pub fn opencode(&self) -> Outcome<Opencode> {
        opencode::Plugin::new(Stack::clone(&self.stack), self.context.clone())
            .map(Opencode)
            .map_err(message)
    }
}

/// The plugin for opencode.
#[derive(Debug)]
pub struct Opencode(opencode::Plugin);

impl Opencode {
    /// Why the call `id` of `tool` with the JSON `arguments` must not run, if it must not.
    pub fn objection(&self, id: &str, tool: &str, arguments: &str) -> Outcome<Option<String>> {
        let arguments = serde_json::from_str(arguments).map_err(message)?;
        with_stack(|| self.0.objection(id, tool, &arguments)).map_err(|error| format!("{error:#}"))
    }

    /// The call `id` has run.
    pub fn observe(&self, id: &str) {
        self.0.observe(id);
    }
}

/// A session that takes and gives the lines of `execgate session`.
#[derive(Clone, Debug)]
pub struct Session(Arc<Shared>);

/// A request that Guardian reviews, on a thread of its own. Dropping it ends the review.
#[derive(Debug)]
pub struct Waiting {
    reply: mpsc::Receiver<Outcome<String>>,
    cancel: Cancel,
}

/// How far a line got.
#[derive(Debug)]
pub enum Progress {
    /// The answer, as JSON.
    Answered(String),
    /// The answer will follow.
    Waiting(Waiting),
}

fn to_json(answer: Result<Answer, session::Error>) -> Outcome<String> {
    serde_json::to_string(&answer.map_err(message)?).map_err(message)
}

impl Session {
    /// `config` is the session's settings as JSON. The default policy is `std/session`.
    pub fn new(
        policy: Option<&Policy>,
        workspace: &Path,
        config: &str,
        state: Option<PathBuf>,
    ) -> Outcome<Self> {
        let config: Config =
            serde_json::from_str(config).map_err(|error| format!("invalid settings: {error}"))?;
        let context = informed(Context::new(workspace).map_err(message)?);
        let (stack, context) = match policy {
            Some(policy) => {
                policy.in_force(context).map(|it| (Arc::unwrap_or_clone(it.stack), it.context))?
            }
            None => (runtime::Policy::builtin(Profile::Session).map_err(message)?.into(), context),
        };
        session::Session::new(stack, context, config)
            .and_then(|session| Shared::new(session, state))
            .map(|shared| Self(Arc::new(shared)))
            .map_err(message)
    }

    /// Does one operation, short of waiting for a review.
    pub fn begin(&self, op: &str) -> Outcome<Progress> {
        let op = serde_json::from_str(op).map_err(message)?;
        match with_stack(|| self.0.begin(op)).map_err(message)? {
            Begun::Done(answer) => to_json(Ok(answer)).map(Progress::Answered),
            Begun::Review(review, cancel) => {
                let (session, signal, (sender, reply)) =
                    (self.0.clone(), cancel.clone(), mpsc::channel());
                let complete = move || sender.send(to_json(session.complete(*review, &signal)));
                thread::Builder::new().spawn(complete).map_err(message)?;
                Ok(Progress::Waiting(Waiting { reply, cancel }))
            }
        }
    }
}

impl Waiting {
    /// The reply as JSON, if the review ends within `patience`.
    pub fn reply(&self, patience: Duration) -> Option<Outcome<String>> {
        match self.reply.recv_timeout(patience) {
            Ok(reply) => Some(reply),
            Err(mpsc::RecvTimeoutError::Timeout) => None,
            Err(mpsc::RecvTimeoutError::Disconnected) => Some(Err("the review crashed".to_owned())),
        }
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.cancel.cancel();
        // The session is in order again once the review has ended.
        let _ = self.reply.recv();
    }
}
