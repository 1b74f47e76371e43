//! Which program a command's first word stands for.

use super::{
    hearing::Hearing,
    matcher::{Respelt, Standing},
};
use crate::{
    path::{self, AbsolutePath},
    step::{Caller, Folders, Invocation, Launch, Launched, Pending},
    tables::{Key, SyntaxTraits, Tables},
    word::{Span, Value},
};

impl Hearing<'_> {
    /// `None` for a bare name that is looked for in the usual places.
    #[inline]
    pub fn standing(
        &self,
        tables: &Tables,
        call: &Invocation,
        name: Value,
        has_path: bool,
    ) -> Option<Standing> {
        let is_projects = matches!(call.by, Caller::Project | Caller::Package);
        (has_path || is_projects).then(|| self.find_standing(tables, call, name, has_path))
    }

    #[inline(never)]
    fn find_standing(
        &self,
        tables: &Tables,
        call: &Invocation,
        name: Value,
        has_path: bool,
    ) -> Standing {
        let (program, name) =
            (self.sheet.words[call.argv().start as usize], name.key(&self.sheet.text));
        let traits = tables.get(tables.get(tables.find(tables.root.programs, &name)).syntax).traits;
        let path = self.sheet.bytes(program.text);
        let is_projects = match call.by {
            _ if !program.is_literal() => false,
            Caller::Package => !has_path && traits.has(SyntaxTraits::PACKAGE),
            _ if has_path && self.is_installed(tables, path, &name) => return Standing::Installed,
            _ => {
                traits.has(SyntaxTraits::PROJECT_TOOL | SyntaxTraits::PACKAGE)
                    && (!has_path || self.is_in_tools(tables, path))
            }
        };
        if is_projects { Standing::Projects } else { Standing::Other }
    }

    /// Whether `path` is in every list for its name, or with no list, in a system directory.
    fn is_installed(&self, tables: &Tables, path: &[u8], name: &Key<'_>) -> bool {
        let lists =
            self.layers.iter().map(|it| (&it.tables, it.tables.find(it.tables.root.hosts, name)));
        let mut lists = lists.filter(|(_, host)| host.is_some()).peekable();
        if lists.peek().is_none() {
            return tables.set_contains(
                tables.root.system_directories,
                &path[..path.len() - name.bytes.len() - 1],
            );
        }
        lists.all(|(tables, host)| {
            tables.iter(tables.get(host).common).any(|listed| tables.text(listed) == path)
        })
    }

    /// Whether `file` is in a folder of the workspace that tools are installed in, and no list says otherwise.
    fn is_in_tools(&self, tables: &Tables, file: &[u8]) -> bool {
        let name = Key::new(path::basename(file));
        let folder = &file[..file.len() - name.bytes.len() - 1];
        let ends = |end: &[u8]| {
            folder.strip_suffix(end).is_some_and(|start| matches!(start, [] | [.., b'/']))
        };
        tables.iter(tables.root.tool_directories).any(|end| ends(tables.text(end)))
            && self.layers.iter().all(|it| it.tables.find(it.tables.root.hosts, &name).is_none())
            && self.sheet.folders.get(self.site.folders).is_some_and(|all| {
                let place = |from: &[u8]| AbsolutePath::default().join(from).join(folder);
                all.iter().all(|from| {
                    self.context.anchors.in_workspace(&place(from.of(&self.sheet.text)))
                })
            })
    }

    /// Launches a scanned command in its usual spelling. Tells whether it has one, and if so whether an
    /// allow for that is enough.
    #[inline(never)]
    pub fn respell(
        &mut self,
        layer: usize,
        argv: Span<Value>,
        by: Caller,
        first_launch: usize,
    ) -> Option<bool> {
        let (tables, start) = (&self.layers[layer].tables, self.sheet.words.len());
        let spelling = self.matcher(layer, argv, Folders::UNKNOWN).usual_spelling()?;
        let (by, is_same) =
            (if spelling.is_module { Caller::Project } else { by }, spelling.is_same);
        for word in spelling.words {
            let value = match word {
                Respelt::Given(text) => Value::literal(self.sheet.append(tables.text(text))),
                Respelt::Own(value) => value,
            };
            self.sheet.words.push(value);
        }
        let words = Span::new(start, self.sheet.words.len());
        let texts = |words: Span<Value>| {
            words.of(&self.sheet.words).iter().map(|it| self.sheet.bytes(it.text))
        };
        let is_known = |it: &Pending| matches!(it.launch.what, Launched::Respelled(other) if texts(other).eq(texts(words)));
        if !self.sheet.launches[first_launch..].iter().any(is_known) {
            let launch = Launch {
                what: Launched::Respelled(words),
                word: 0,
                covered_from: 1,
                elsewhere: false,
                by,
            };
            self.sheet.launches.push(Pending { launch, folders: self.site.folders });
        }
        Some(is_same)
    }
}
