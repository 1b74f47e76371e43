//! Where execgate and the agents keep their files.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context;

use crate::args::Host;

/// Files in execgate's state and cache folders are removed once they are this old.
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Clone, Debug)]
pub struct Places {
    pub home: PathBuf,
    pub config: PathBuf,
    pub state: PathBuf,
    pub cache: PathBuf,
    /// The variable adds to the fixed folder, so that setting it lifts nothing.
    pub system: Vec<PathBuf>,
}

fn from_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

impl Places {
    pub fn find() -> anyhow::Result<Self> {
        let home = env::home_dir().filter(|home| home.is_absolute());
        let home = home.context("cannot find your home folder; set HOME")?;
        let own = |variable, usual| {
            from_variable(variable).unwrap_or_else(|| home.join(usual)).join("execgate")
        };
        Ok(Self {
            config: own("XDG_CONFIG_HOME", ".config"),
            state: own("XDG_STATE_HOME", ".local/state"),
            cache: own("XDG_CACHE_HOME", ".cache"),
            system: ["/etc/execgate".into()]
                .into_iter()
                .chain(from_variable("EXECGATE_SYSTEM_DIR"))
                .collect(),
            home,
        })
    }

    pub fn host_folder(&self, host: Host) -> PathBuf {
        let (variable, usual) = match host {
            Host::Claude => ("CLAUDE_CONFIG_DIR", ".claude"),
            Host::Codex => ("CODEX_HOME", ".codex"),
            Host::Copilot => ("COPILOT_HOME", ".copilot"),
            Host::Gemini => {
                return from_variable("GEMINI_CLI_HOME")
                    .as_ref()
                    .unwrap_or(&self.home)
                    .join(".gemini");
            }
        };
        from_variable(variable).unwrap_or_else(|| self.home.join(usual))
    }

    /// The file that names the host's hooks.
    pub fn hooks_file(&self, host: Host) -> PathBuf {
        self.host_folder(host).join(match host {
            Host::Claude | Host::Gemini => "settings.json",
            Host::Codex => "hooks.json",
            Host::Copilot => "hooks/execgate.json",
        })
    }

    /// The native rules that make Codex ask.
    pub fn codex_rules(&self) -> PathBuf {
        self.host_folder(Host::Codex).join("rules/execgate.rules")
    }

    /// Whatever an agent could write to get around execgate.
    pub fn guarded(&self) -> impl Iterator<Item = PathBuf> {
        let codex = [self.codex_rules(), self.host_folder(Host::Codex).join("config.toml")];
        let own = [&self.config, &self.state, &self.cache].into_iter().chain(&self.system).cloned();
        own.chain(Host::ALL.map(|host| self.hooks_file(host)))
            .chain(codex)
            .chain(env::current_exe())
    }
}

/// Makes `folder`, and any above it, for the user alone.
pub fn make_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// How long ago the file or link itself was written.
pub fn age(path: &Path) -> Option<Duration> {
    Some(fs::symlink_metadata(path).ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

/// Keeps a folder of disposable files from growing for ever.
pub fn prune(folder: &Path) {
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if age(&path) > Some(MAX_AGE) {
            // Another process may have been first.
            let _ = fs::remove_file(path);
        }
    }
}

/// `None` if there is no such file.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        result => result.map(Some),
    }
}
