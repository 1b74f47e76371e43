//! The files, folders and variables that a command's arguments name.

use super::{
    Matcher,
    scan::{Argument, Kind, Marks},
    selection::punctuation,
};
use crate::{
    tables::{Manner, OptionTraits, Role, Runs, SyntaxTraits},
    word::{Shape, Value},
};

/// A word that names something, and what the command does with it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FileUse {
    pub value: Value,
    pub role: Role,
    /// A folder stands for what is inside it.
    pub recursive: bool,
    /// Only a file that is there already can be meant.
    pub must_exist: bool,
    /// It is an operand, to which the command's manner and filters apply.
    pub is_operand: bool,
    /// For a copy or a move: the source, whose name the file takes if `value` is a folder.
    pub source: Option<Value>,
}

impl FileUse {
    #[inline]
    pub fn new(value: Value, role: Role) -> Self {
        let must_exist =
            !role.is_written() || matches!(role, Role::Delete | Role::Edit | Role::Move);
        Self { value, role, recursive: role.is_tree(), must_exist, is_operand: false, source: None }
    }
}

/// A file that is copied or moved.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    pub source: Value,
    pub target: Value,
    /// The target can only be a folder.
    pub is_into: bool,
    pub is_move: bool,
    pub recursive: bool,
}

/// All that one command does with files.
#[derive(Debug, Default)]
pub(crate) struct Uses {
    pub files: Vec<FileUse>,
    pub placements: Vec<Placement>,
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

    /// Finds the files named in a fully scanned command. Tells whether any operand is one. `here` names
    /// the working folder, and without `has_input` a command that lacks a file has nothing else to read.
    pub fn files(&self, here: Value, has_input: bool, uses: &mut Uses) -> bool {
        uses.files.clear();
        uses.placements.clear();
        let scan = &self.buffers.scan;
        let (syntax, seen, manner) = (scan.syntax, scan.seen, self.manner());
        let target = self.option_files(uses);

        let own = if syntax.runs == Runs::Nothing {
            usize::MAX
        } else {
            usize::from(syntax.own_operands)
        };
        let is_place = |argument: &&Argument| {
            !manner.has(Manner::EXPRESSION)
                || self.word(argument.word as usize).known().and_then(punctuation).is_none()
        };
        let operands = self.operands().filter(is_place).take(own);
        let count = operands.clone().count();
        let (has_last, is_into) = (
            syntax.last_operand != Role::Undeclared && target.is_none(),
            target.is_some() || count > 2,
        );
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
        // What a placement replaces is only known on the disk.
        let is_placing = syntax.last_operand == Role::Replace;
        let last_role = if is_placing { Role::Write } else { syntax.last_operand };

        let (mut names_file, mut has_operand) = (false, false);
        for (position, argument) in operands.enumerate() {
            let value = self.words[argument.word as usize];
            let is_first = position == 0
                && syntax.first_operand != Role::Undeclared
                && !seen.has(OptionTraits::REPLACES_FIRST);
            let is_last = has_last && position >= last_from && (position > 0 || value.is_many());
            if is_first {
                self.add_operand(value, syntax.first_operand, manner, uses);
            }
            if is_last && !value.shape.has(Shape::FRAGMENT) && !last_role.is_text() {
                // A folder that is copied into is not itself overwritten throughout.
                uses.files.push(FileUse::new(value, last_role));
            }
            if value.is_many() || !(is_first || is_last && position + 1 == count) {
                let word = value.word(self.text);
                names_file |= word.is_literal()
                    && !word.is(b"-")
                    && !word.bytes.starts_with(b"/dev/")
                    && !word.bytes.starts_with(b"/proc/");
                // A wildcard is passed on as it is if nothing matches, while other words can vanish.
                has_operand |= names_file
                    || !value.is_many() && word.prefix().starts_with(b"/dev/fd/")
                    || !is_first && word.shape.has(Shape::GLOB) && !word.shape.has(Shape::ANY)
                    || word.shape.has(Shape::FILE_NAME) && !seen.has(OptionTraits::RECURSIVE);
                self.add_operand(value, syntax.operands, manner, uses);
                let Some(target) =
                    target.filter(|it| !it.shape.has(Shape::FRAGMENT) && !last_role.is_text())
                else {
                    continue;
                };
                let recursive = seen.has(OptionTraits::RECURSIVE);
                uses.files.push(FileUse {
                    recursive,
                    source: Some(value),
                    ..FileUse::new(target, last_role)
                });
                if is_placing && !value.shape.has(Shape::FRAGMENT) {
                    let (is_move, recursive) =
                        (syntax.operands == Role::Move, recursive || syntax.operands.is_tree());
                    uses.placements.push(Placement {
                        source: value,
                        target,
                        is_into,
                        is_move,
                        recursive,
                    });
                }
            }
        }
        // Revisions are read from the repository around the folder, which may hold credentials.
        if syntax.operands == Role::Revision
            && self.surroundings.folders.is_some()
            && !self.in_workspace()
        {
            uses.files.push(FileUse::new(here, Role::Read));
        }
        if seen.has(OptionTraits::WRITES_FOLDER) {
            uses.files.push(FileUse::new(here, Role::Write));
        }
        let is_recursive =
            syntax.operands.is_tree() && !has_input || seen.has(OptionTraits::RECURSIVE);
        let searches = is_recursive
            && syntax.operands.is_read()
            && syntax.traits.has(SyntaxTraits::READS_INPUT);
        if !has_operand
            && (syntax.operands.is_listed() || manner.has(Manner::FROM_HERE) || searches)
        {
            self.add_operand(here, syntax.operands, manner, uses);
        }
        names_file
    }

    /// Adds the files that options name. Gives the one that stands in for the last operand.
    #[inline]
    fn option_files(&self, uses: &mut Uses) -> Option<Value> {
        let (scan, mut target) = (&self.buffers.scan, None);
        for argument in scan.arguments.iter().filter(|argument| argument.kind == Kind::Option) {
            let (spec, Some(value)) = (self.tables.get(argument.spec), argument.value) else {
                continue;
            };
            let is_unknown_long = argument.spec.is_none()
                && argument.marks.has(Marks::ATTACHED)
                && !argument.marks.has(Marks::LETTER);
            let operands = scan.syntax.operands;
            if spec.value.is_file()
                || is_unknown_long && !operands.is_text() && !operands.is_listed()
            {
                let is_created =
                    spec.traits.has(OptionTraits::ARCHIVE) && scan.seen.has(OptionTraits::CREATES);
                uses.files
                    .push(FileUse::new(value, if is_created { Role::Replace } else { spec.value }));
            }
            if spec.traits.has(OptionTraits::REPLACES_LAST) {
                target = Some(value);
            }
        }
        target
    }

    /// Adds all that the command does to an operand with the declared `role`.
    #[inline]
    pub fn add_operand(&self, value: Value, role: Role, manner: Manner, uses: &mut Uses) {
        if value.shape.has(Shape::FRAGMENT)
            || matches!(role, Role::Text | Role::Secret | Role::Script)
        {
            return;
        }
        let seen = self.buffers.scan.seen;
        let recursive = role.is_tree()
            || role != Role::Undeclared && seen.has(OptionTraits::RECURSIVE)
            || manner.has(Manner::PATHSPECS);
        let used = |role| FileUse { recursive, is_operand: true, ..FileUse::new(value, role) };
        match role {
            Role::Move => uses.files.extend([used(Role::ReadTree), used(Role::Move)]),
            // A formatter prints a file that it is not to change.
            Role::Edit if manner.has(Manner::CHECKS) => {
                uses.files.push(FileUse::new(value, Role::Read))
            }
            Role::Replace | Role::Truncate if manner.has(Manner::KEEPS) => {
                uses.files.push(used(Role::Write))
            }
            Role::Revision if seen.has(OptionTraits::RECURSIVE) => {
                uses.files.push(used(Role::ReadTree))
            }
            _ => uses.files.push(used(role)),
        }
        if seen.has(OptionTraits::IN_PLACE) {
            let role = match manner {
                _ if manner.has(Manner::DELETES) => Role::Delete,
                _ if manner.has(Manner::DISCARDS) || self.may_discard() => Role::Replace,
                _ => Role::Write,
            };
            uses.files.push(FileUse { must_exist: true, ..used(role) });
        }
    }

    /// Whether all that the command prints is the names of files.
    pub fn prints_names(&mut self) -> bool {
        self.scan_all();
        let scan = &self.buffers.scan;
        let is_known = |argument: &Argument| match argument.kind {
            Kind::Option => argument.spec.is_some() || argument.name.of(self.text) == b"--",
            kind => kind != Kind::Wild,
        };
        (scan.syntax.traits.has(SyntaxTraits::PRINTS_NAMES) || self.manner().has(Manner::LISTS))
            && !scan.seen.has(OptionTraits::PRINTS)
            && !self.manner().has(Manner::QUIET)
            && scan.arguments.iter().all(is_known)
    }
}
