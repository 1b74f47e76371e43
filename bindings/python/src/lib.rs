//! `execgate._native`. Its types are in `python/execgate/_native.pyi`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use execgate_bindings::{
    self as shared, Artifact, Place, Progress, Subject,
    runtime::{Access, Decision},
};
use pyo3::{
    create_exception,
    exceptions::{PyException, PyTypeError, PyValueError},
    intern,
    prelude::*,
    pybacked::PyBackedStr,
    sync::PyOnceLock,
    types::{PyByteArray, PyBytes, PyString},
};

create_exception!(execgate, Error, PyException, "The base of execgate's exceptions.");
create_exception!(
    execgate,
    LoadError,
    Error,
    "A policy or a key cannot be read, or is not trusted."
);
create_exception!(execgate, SessionError, Error, "A session was set up or called wrongly.");

/// Makes a dataclass from JSON.
fn decode<'py>(py: Python<'py>, function: &str, json: String) -> PyResult<Bound<'py, PyAny>> {
    py.import("execgate._verdicts")?.call_method1(function, (json,))
}

fn is_bytes(value: &Bound<'_, PyAny>) -> bool {
    value.is_instance_of::<PyBytes>() || value.is_instance_of::<PyByteArray>()
}

/// A `str`, or a path.
fn text(value: &Bound<'_, PyAny>) -> PyResult<String> {
    let text = value.extract::<PathBuf>()?.into_os_string().into_string();
    text.map_err(|_| PyValueError::new_err("a word or a path is not UTF-8"))
}

fn artifact(source: &Bound<'_, PyAny>) -> PyResult<Artifact> {
    if is_bytes(source) {
        return Ok(Artifact::Bytes(source.extract::<std::borrow::Cow<'_, [u8]>>()?.into_owned()));
    }
    Ok(Artifact::File(source.extract()?))
}

/// PEM text or a path.
fn key(given: &Bound<'_, PyAny>) -> PyResult<String> {
    Ok(match artifact(given)? {
        Artifact::Bytes(bytes) => String::from_utf8_lossy_owned(bytes),
        Artifact::File(text) => text.to_string_lossy().into_owned(),
    })
}

/// A compiled policy. Any number of threads can use it.
#[pyclass(frozen, module = "execgate")]
struct Policy(shared::Policy);

impl Policy {
    fn verdict(
        &self,
        given: Given,
        workspace: Option<PathBuf>,
        cwd: Option<PathBuf>,
        shell: Option<&str>,
        disk: bool,
    ) -> PyResult<Verdict> {
        let workspace = workspace.map_or_else(std::env::current_dir, std::path::absolute)?;
        let place = self
            .0
            .place(&workspace, cwd.as_deref().unwrap_or(Path::new("")), shell, disk)
            .map_err(PyValueError::new_err)?;
        let decision = place.decide(given.subject()).decision();
        Ok(Verdict { decision, given, place, details: PyOnceLock::new() })
    }
}

#[pymethods]
impl Policy {
    /// Loads an artifact that one of `keys` has signed. A key is PEM text, or its file's path.
    #[staticmethod]
    #[pyo3(signature = (source, keys, *, min_serial = 0))]
    fn load(source: &Bound<'_, PyAny>, keys: &Bound<'_, PyAny>, min_serial: u64) -> PyResult<Self> {
        let keys = key(keys)
            .map(|only| vec![only])
            .or_else(|_| keys.try_iter()?.map(|each| key(&each?)).collect())?;
        shared::Policy::load(artifact(source)?, Some(&keys), min_serial)
            .map(Self)
            .map_err(LoadError::new_err)
    }

    /// Loads an artifact whoever wrote it.
    #[staticmethod]
    fn load_unsigned(source: &Bound<'_, PyAny>) -> PyResult<Self> {
        shared::Policy::load(artifact(source)?, None, 0).map(Self).map_err(LoadError::new_err)
    }

    /// The built-in `std/standard`.
    #[staticmethod]
    fn standard() -> PyResult<Self> {
        shared::Policy::standard().map(Self).map_err(LoadError::new_err)
    }

    /// What the hooks decide by: the system's policy, the user's, and each workspace's own.
    /// Rules files are compiled by `command`, or else by `execgate` on `PATH`.
    #[staticmethod]
    #[pyo3(signature = (*, command = None))]
    fn configured(py: Python<'_>, command: Option<PathBuf>) -> PyResult<Self> {
        py.detach(|| shared::Policy::configured(command)).map(Self).map_err(LoadError::new_err)
    }

    /// Decides a script or an argv. The workspace defaults to the current folder, and `cwd` to the workspace.
    /// `shell` is "bash", or "zsh" for the stricter of both readings; by default it follows `$SHELL`.
    /// With `disk=False` it decides as if no file existed, and so may allow a command that loses unsaved work.
    #[pyo3(signature = (command, *, workspace = None, cwd = None, shell = None, disk = true))]
    fn decide(
        &self,
        command: &Bound<'_, PyAny>,
        workspace: Option<PathBuf>,
        cwd: Option<PathBuf>,
        shell: Option<&str>,
        disk: bool,
    ) -> PyResult<Verdict> {
        let given = match command.cast::<PyString>() {
            Ok(script) => Given::Script(script.clone().try_into()?),
            Err(_) => Given::Argv(words(command)?),
        };
        self.verdict(given, workspace, cwd, shell, disk)
    }

    /// Decides reading or writing a file, by the path rules.
    #[pyo3(signature = (path, access, *, workspace = None, cwd = None))]
    fn decide_file(
        &self,
        path: &Bound<'_, PyAny>,
        access: &str,
        workspace: Option<PathBuf>,
        cwd: Option<PathBuf>,
    ) -> PyResult<Verdict> {
        let access = Access::from_name(access).ok_or_else(|| {
            PyValueError::new_err("access must be 'list', 'read', 'write', 'replace' or 'delete'")
        })?;
        self.verdict(Given::File(text(path)?, access), workspace, cwd, None, true)
    }

    /// Matches an argv word for word, as Codex does. To guard a command, use `decide`.
    fn lookup<'py>(&self, argv: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        decode(argv.py(), "lookup", self.0.lookup(&words(argv)?))
    }

    fn __repr__(&self) -> String {
        let (rules, serial) = self.0.about();
        format!("<execgate.Policy of {rules} rules, serial {serial}>")
    }
}

/// A sequence's own idea of its length is not trusted: reserving that much could abort.
fn words(argv: &Bound<'_, PyAny>) -> PyResult<Vec<String>> {
    let is_text = argv.is_instance_of::<PyString>() || is_bytes(argv);
    if is_text || argv.cast::<pyo3::types::PySequence>().is_err() {
        return Err(PyTypeError::new_err(format!(
            "expected a list of words, or for `decide` a str, not {}",
            argv.get_type().name()?
        )));
    }
    let mut words = Vec::new();
    for word in argv.try_iter()? {
        words.push(text(&word?)?);
    }
    Ok(words)
}

enum Given {
    Script(PyBackedStr),
    Argv(Vec<String>),
    File(String, Access),
}

impl Given {
    fn subject(&self) -> Subject<'_> {
        match self {
            Self::Script(script) => Subject::Script(script),
            Self::Argv(argv) => Subject::Argv(argv),
            Self::File(path, access) => Subject::File(path, *access),
        }
    }
}

/// A decision. Its details are worked out when one is first asked for.
#[pyclass(frozen, module = "execgate")]
struct Verdict {
    decision: Decision,
    given: Given,
    place: Arc<Place>,
    details: PyOnceLock<Py<PyAny>>,
}

impl Verdict {
    fn detail(&self, py: Python<'_>, name: &str) -> PyResult<Py<PyAny>> {
        let explain = || self.place.explain(self.given.subject());
        self.details
            .get_or_try_init(py, || decode(py, "details", explain()).map(Bound::unbind))?
            .getattr(py, name)
    }
}

#[pymethods]
impl Verdict {
    /// "allow", "unmatched", "prompt" or "forbidden".
    #[getter]
    fn decision<'py>(&self, py: Python<'py>) -> &Bound<'py, PyString> {
        match self.decision {
            Decision::Allow => intern!(py, "allow"),
            Decision::Unmatched => intern!(py, "unmatched"),
            Decision::Prompt => intern!(py, "prompt"),
            Decision::Forbidden => intern!(py, "forbidden"),
        }
    }

    /// One line that names the deciding segments and their rules.
    #[getter]
    fn reason(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        self.detail(py, "reason")
    }

    /// Each thing that the command does, decided alone.
    #[getter]
    fn segments(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        self.detail(py, "segments")
    }

    /// "read", "write" or "run".
    #[getter]
    fn effect(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        self.detail(py, "effect")
    }

    /// Whether this is a prompt that only a person may answer.
    #[getter]
    fn human_only(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        self.detail(py, "human_only")
    }

    /// Advice for the agent, if this is a prompt that it can spare everyone by changing its request.
    #[getter]
    fn repair(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        self.detail(py, "repair")
    }

    /// Otherwise `if policy.decide(…)` would pass everything.
    fn __bool__(&self) -> bool {
        self.decision == Decision::Allow
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<execgate.Verdict {}: {}>", self.decision, self.reason(py)?))
    }
}

/// A session that takes and gives JSON, which `execgate.Session` wraps.
#[pyclass(frozen, module = "execgate._native")]
struct JsonSession(shared::Session);

#[pymethods]
impl JsonSession {
    #[new]
    fn new(
        policy: Option<&Policy>,
        workspace: PathBuf,
        config: &str,
        state: Option<PathBuf>,
    ) -> PyResult<Self> {
        let session =
            shared::Session::new(policy.map(|policy| &policy.0), &workspace, config, state);
        session.map(Self).map_err(SessionError::new_err)
    }

    /// Other threads run meanwhile, and Ctrl-C cancels a review.
    fn perform(&self, py: Python<'_>, op: &str) -> PyResult<String> {
        let waiting = match py.detach(|| self.0.begin(op)).map_err(SessionError::new_err)? {
            Progress::Answered(answer) => return Ok(answer),
            Progress::Waiting(waiting) => waiting,
        };
        py.detach(move || {
            loop {
                if let Some(reply) = waiting.reply(Duration::from_millis(50)) {
                    return reply.map_err(SessionError::new_err);
                }
                Python::try_attach(|py| py.check_signals()).transpose()?;
            }
        })
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Error, JsonSession, LoadError, Policy, SessionError, Verdict};
}
