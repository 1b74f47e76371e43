use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

pub const BINARY: &str = env!("CARGO_BIN_EXE_execgate");

/// A folder to run the binary in, with a home of its own.
pub struct Scratch(tempfile::TempDir);

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Exit code 2, nothing on standard output, and each of `causes` on standard error.
    #[track_caller]
    pub fn fails_with(self, causes: &[&str]) {
        assert!(self.code == Some(2) && self.stdout.is_empty(), "{self:#?}");
        assert!(
            causes.iter().all(|cause| self.stderr.contains(cause)),
            "{causes:?} in {}",
            self.stderr
        );
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl Scratch {
    pub fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        fs::create_dir(scratch.0.path().join("ws")).unwrap();
        scratch
    }

    pub fn home(&self) -> PathBuf {
        self.0.path().canonicalize().unwrap()
    }

    /// A path in the workspace, which is also the working folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.home().join("ws").join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Runs a script in the workspace, with git set up to commit.
    #[track_caller]
    pub fn sh(&self, script: &str) {
        let mut command = self.command("bash");
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        let run = command.env("PATH", env::var_os("PATH").unwrap()).args(["-ec", script]).output();
        Run::from(run.unwrap()).exits(0);
    }

    /// Makes the workspace a repository on `main`, with these files as its one commit.
    pub fn commit(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(name, content)| self.write(name, content));
        self.sh("git init -qb main; git add -Af; git commit -q --allow-empty -m first");
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.path("")).env_clear().env("HOME", self.home());
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        self.command(BINARY).args(args).output().unwrap().into()
    }

    /// For arguments without spaces.
    pub fn line(&self, args: &str) -> Run {
        self.run(&args.split(' ').collect::<Vec<_>>())
    }

    pub fn pipe(&self, args: &str, input: impl AsRef<[u8]> + Send) -> Run {
        let mut command = self.command(BINARY);
        command
            .args(args.split(' '))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input.as_ref()));
            child.wait_with_output().unwrap().into()
        })
    }
}

/// A file or folder of the repository.
pub fn in_repository(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name)
}

/// A file or folder of the public data that the ignored tests need.
pub fn public_data(name: &str) -> PathBuf {
    let folder = env::var_os("EXECGATE_DATA");
    assert!(folder.is_some(), "set EXECGATE_DATA to the folder of public data");
    Path::new(&folder.unwrap()).canonicalize().unwrap().join(name)
}
