//! The small vocabulary that rules and verdicts share.

use std::fmt;

/// Defines an enum whose variants have names in rules files and in output.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$variant_doc])* $variant,)+ }

        impl $name {
            /// Every value, in ascending order.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The name used in rules files and in output.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)+ }
            }

            /// The value with this name.
            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.name() == name)
            }
        }

        impl $name {
            /// The value at this position in `ALL`, or else the default.
            #[inline]
            #[allow(dead_code, reason = "not every enum is stored")]
            pub(crate) fn from_tag(tag: u8) -> Self {
                $(if tag == Self::$variant as u8 { return Self::$variant; })+
                Self::default()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        #[cfg(feature = "session")]
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.name())
            }
        }

        #[cfg(feature = "session")]
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                let name = String::deserialize(input)?;
                Self::from_name(&name)
                    .ok_or_else(|| serde::de::Error::unknown_variant(&name, &[$($text),+]))
            }
        }
    };
}
pub(crate) use named;

named! {
    /// Whether an action may run. A greater value is stricter.
    Decision {
        /// Proved to be covered by `allow` rules.
        Allow = "allow",
        /// No rule decides.
        #[default]
        Unmatched = "unmatched",
        /// Needs approval.
        Prompt = "prompt",
        /// Must not run.
        Forbidden = "forbidden",
    }
}

impl Decision {
    /// Whether this is `prompt` or `forbidden`.
    pub fn restricts(self) -> bool {
        self >= Self::Prompt
    }
}

named! {
    /// What a command does to the machine. A greater value does more.
    Effect {
        /// Changes nothing.
        Read = "read",
        /// Changes files.
        Write = "write",
        /// Runs code that execgate cannot see.
        #[default]
        Run = "run",
    }
}

named! {
    /// How a file is used.
    Access {
        /// Only its name is shown, or the names in it.
        List = "list",
        /// Its content is read.
        #[default]
        Read = "read",
        /// It is changed in any way, the next two included.
        Write = "write",
        /// Its old content is overwritten.
        Replace = "replace",
        /// It is removed, or moved to where it will not last.
        Delete = "delete",
    }
}

impl Access {
    /// Whether it changes the file.
    #[inline]
    pub fn writes(self) -> bool {
        self >= Self::Write
    }
}

named! {
    /// What would be lost with a file, or given away by it. A file has the first that fits, and may be
    /// secret as well.
    FileState {
        /// It is not there.
        Missing = "missing",
        /// It is, or is in, a build or cache folder that git ignores.
        Disposable = "disposable",
        /// The agent made it, and nobody else has changed it.
        Own = "own",
        /// git holds its content.
        Saved = "saved",
        /// The agent has read or written it as it is now.
        Seen = "seen",
        /// Anything else, or unknown.
        #[default]
        Unsaved = "unsaved",
        /// It is neither tracked nor the agent's own, and holds a key, a token or a password.
        Secret = "secret",
    }
}

named! {
    /// The shell that runs a script.
    Shell {
        /// bash.
        #[default]
        Bash = "bash",
        /// zsh, or either: the script is read both ways, and the stricter reading holds.
        Zsh = "zsh",
    }
}

impl Shell {
    /// The shell that an agent on this machine runs: bash if that is the user's, and else maybe zsh.
    pub fn of_user() -> Self {
        std::env::var_os("SHELL").map_or(Self::Zsh, Self::at)
    }

    /// What an agent runs when it is told to use the shell at `path`.
    pub fn at(path: impl AsRef<std::path::Path>) -> Self {
        if path.as_ref().ends_with("bash") { Self::Bash } else { Self::Zsh }
    }
}

named! {
    /// How a host is reached.
    Protocol {
        /// Plain HTTP.
        #[default]
        Http = "http",
        /// HTTPS, or a `CONNECT` tunnel.
        Https = "https",
        /// TCP through SOCKS5.
        Socks5Tcp = "socks5_tcp",
        /// UDP through SOCKS5.
        Socks5Udp = "socks5_udp",
    }
}

named! {
    /// A session's tool, to which a `tool_rule` can send a command.
    Tool {
        /// Reads one file, which is the command's last word.
        #[default]
        ReadFile = "read_file",
        /// Runs tests.
        RunTest = "run_test",
    }
}
