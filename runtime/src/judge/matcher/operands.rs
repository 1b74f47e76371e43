//! The files, folders and variables that a command's arguments name.

use super::{
    Matcher,
    scan::{Argument, Kind, Marks},
};
use crate::{
    tables::{OptionTraits, Role, Runs, SyntaxTraits},
    word::{Shape, Value},
};

/// A word that names something, and what the command does with it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FileUse {
    pub value: Value,
    pub role: Role,
    /// For a copy or a move: the source, whose name the file takes if `value` is a folder.
    pub source: Option<Value>,
}

impl Matcher<'_> {
    /// The next option value that has a role, from the argument at `position` on.
    pub fn option_value(&self, position: &mut usize) -> Option<(Role, Value)> {
        self.buffers.scan.arguments.get(*position..)?.iter().find_map(|argument| {
            *position += 1;
            let role = self.tables.get(argument.spec).value;
            argument
                .value
                .filter(|_| role.is_about_launching() && argument.kind == Kind::Option)
                .map(|value| (role, value))
        })
    }

    /// Adds the files named in a fully scanned command. Tells whether any operand is one.
    /// `here` names the working folder.
    pub fn files(&self, here: Value, uses: &mut Vec<FileUse>) -> bool {
        let scan = &self.buffers.scan;
        let (syntax, seen) = (scan.syntax, scan.seen);
        let deepen = |role| match role {
            Role::Read | Role::Revision if seen.has(OptionTraits::RECURSIVE) => Role::ReadTree,
            Role::Write if seen.has(OptionTraits::RECURSIVE) => Role::WriteTree,
            Role::List if seen.has(OptionTraits::RECURSIVE) => Role::ListTree,
            role => role,
        };
        let mut target = None;
        for argument in scan.arguments.iter().filter(|argument| argument.kind == Kind::Option) {
            let (spec, Some(value)) = (self.tables.get(argument.spec), argument.value) else {
                continue;
            };
            let is_unknown_long = argument.spec.is_none()
                && argument.marks.has(Marks::ATTACHED)
                && !argument.marks.has(Marks::LETTER);
            if spec.value.is_file()
                || is_unknown_long && !syntax.operands.is_text() && !syntax.operands.is_listed()
            {
                let is_created =
                    spec.traits.has(OptionTraits::ARCHIVE) && seen.has(OptionTraits::CREATES);
                uses.push(FileUse {
                    value,
                    role: if is_created { Role::Write } else { spec.value },
                    source: None,
                });
            }
            if spec.traits.has(OptionTraits::REPLACES_LAST) {
                target = Some(value);
            }
        }
        let is_operand = |argument: &&Argument| {
            matches!(argument.kind, Kind::Operand | Kind::Wild)
                && argument.word as usize >= scan.level_start
        };
        let own = if syntax.runs == Runs::Nothing {
            usize::MAX
        } else {
            usize::from(syntax.own_operands)
        };
        let operands = scan.arguments.iter().filter(is_operand).take(own);
        let count = operands.clone().count();
        let has_last = syntax.last_operand != Role::Undeclared && target.is_none();
        // The last operand may be an unknown option's value, which makes the one before it last.
        let last_sure = operands
            .clone()
            .enumerate()
            .filter(|(_, argument)| !argument.marks.has(Marks::MAY_BE_VALUE))
            .last();
        let last_from = last_sure.map_or(0, |(position, _)| position);
        let target = target.or(operands
            .clone()
            .last()
            .filter(|_| has_last && count > 1)
            .map(|last| self.words[last.word as usize]));
        let mut names_file = false;
        for (position, argument) in operands.enumerate() {
            let value = self.words[argument.word as usize];
            let is_first = position == 0
                && syntax.first_operand != Role::Undeclared
                && !seen.has(OptionTraits::REPLACES_FIRST);
            let is_last = has_last && position >= last_from && (position > 0 || value.is_many());
            let mut add = |role, value: Value, source: Option<Value>| match role {
                _ if value.shape.has(Shape::FRAGMENT) => {}
                Role::Text | Role::Secret | Role::Script => {}
                Role::Move => uses.extend([Role::ReadTree, Role::WriteTree].map(|role| FileUse {
                    value,
                    role,
                    source,
                })),
                // A folder that is copied into is not itself overwritten throughout.
                Role::Write if is_last && source.is_none() && syntax.operands != Role::Write => {
                    uses.push(FileUse { value, role, source })
                }
                _ => uses.push(FileUse { value, role: deepen(role), source }),
            };
            if is_first {
                add(syntax.first_operand, value, None);
            }
            if is_last {
                add(syntax.last_operand, value, None);
            }
            if value.is_many() || !(is_first || is_last && position + 1 == count) {
                let word = value.word(self.text);
                names_file |= word.is_literal()
                    && !word.is(b"-")
                    && !word.bytes.starts_with(b"/dev/")
                    && !word.bytes.starts_with(b"/proc/");
                add(syntax.operands, value, None);
                if seen.has(OptionTraits::IN_PLACE) {
                    add(Role::Write, value, None);
                }
                if let Some(target) = target {
                    add(syntax.last_operand, target, Some(value));
                }
            }
        }
        // Revisions are read from the repository around the folder, which may hold credentials.
        if syntax.operands == Role::Revision
            && self.surroundings.folders.is_some()
            && !self.in_workspace()
        {
            uses.push(FileUse { value: here, role: Role::Read, source: None });
        }
        if !names_file && syntax.operands.is_listed() {
            uses.push(FileUse { value: here, role: deepen(syntax.operands), source: None });
        }
        names_file
    }

    /// Whether all that the command prints is the names of files.
    pub fn prints_names(&mut self) -> bool {
        self.scan_all();
        let scan = &self.buffers.scan;
        let is_known = |argument: &Argument| match argument.kind {
            Kind::Option => argument.spec.is_some() || argument.name.of(self.text) == b"--",
            kind => kind != Kind::Wild,
        };
        scan.syntax.traits.has(SyntaxTraits::PRINTS_NAMES)
            && !scan.seen.has(OptionTraits::PRINTS)
            && scan.arguments.iter().all(is_known)
    }

    /// Whether the command writes files of unknown names into the working folder.
    pub fn writes_folder(&self) -> bool {
        self.buffers.scan.seen.has(OptionTraits::WRITES_FOLDER)
    }

    /// Whether, lacking a file operand, the command reads all of the working folder.
    pub fn searches_folder(&self) -> bool {
        let scan = &self.buffers.scan;
        let is_recursive = scan.syntax.operands == Role::ReadTree
            || scan.syntax.operands == Role::Read && scan.seen.has(OptionTraits::RECURSIVE);
        is_recursive && scan.syntax.traits.has(SyntaxTraits::READS_INPUT)
    }
}
