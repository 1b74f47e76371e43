//! Calls of named tools, such as an MCP server's, under the names that different hosts give them.

/// A server's or a tool's name as rules file it. Some hosts turn all punctuation into `_`.
pub fn plain_tool_name(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric(), "_")
}

#[cfg(feature = "session")]
pub(crate) use call::{Call, Certainty, texts_in};

#[cfg(feature = "session")]
mod call {
    use std::borrow::Cow;

    use serde_json::Value;

    /// A name with more hyphens than this is not split at the rest.
    const MAX_SPLITS: usize = 16;

    pub(crate) struct Call<'a> {
        pub server: Option<&'a str>,
        pub name: &'a str,
        pub arguments: &'a Value,
    }

    /// One way to read a call's name.
    pub(crate) struct Reading<'a> {
        pub server: Option<&'a str>,
        pub tool: &'a str,
        pub certainty: Certainty,
    }

    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) enum Certainty {
        /// The host says so.
        Given,
        /// The name is split at its last hyphen, or at an earlier one.
        LastSplit,
        EarlierSplit,
        /// The server's name is the end of a plugin's.
        InPlugin,
    }

    impl<'a> Call<'a> {
        /// A host may join a server's name to its tool's with a hyphen, and not say where.
        pub fn readings(&self) -> impl Iterator<Item = Reading<'a>> + use<'a> {
            let (server, name) = (self.server, self.name);
            let hyphens = name
                .rmatch_indices('-')
                .filter(move |_| server.is_none())
                .take(MAX_SPLITS)
                .enumerate();
            let split = move |(count, (at, _))| Reading {
                server: Some(&name[..at]),
                tool: &name[at + 1..],
                certainty: if count == 0 { Certainty::LastSplit } else { Certainty::EarlierSplit },
            };
            // Claude Code calls a plugin's server `plugin_PLUGIN_SERVER`.
            let plugin = server.and_then(|it| it.strip_prefix("plugin_")).unwrap_or_default();
            let inner = plugin.match_indices('_').take(MAX_SPLITS).map(move |(at, _)| Reading {
                server: Some(&plugin[at + 1..]),
                tool: name,
                certainty: Certainty::InPlugin,
            });
            [Reading { server, tool: name, certainty: Certainty::Given }]
                .into_iter()
                .chain(hyphens.map(split))
                .chain(inner)
        }
    }

    /// Every string, number and truth value in `value`, as text.
    pub(crate) fn texts_in(value: &Value) -> Vec<Cow<'_, str>> {
        let (mut texts, mut waiting) = (Vec::new(), vec![value]);
        while let Some(value) = waiting.pop() {
            match value {
                Value::Null => {}
                Value::String(text) => texts.push(text.into()),
                Value::Array(items) => waiting.extend(items),
                Value::Object(fields) => waiting.extend(fields.values()),
                Value::Bool(_) | Value::Number(_) => texts.push(value.to_string().into()),
            }
        }
        texts
    }
}
