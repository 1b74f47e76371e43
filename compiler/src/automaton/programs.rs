//! Merging `program` and `launcher` declarations into one tree of subcommands.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use execgate_runtime::tables::{
    Dict, Entry, Id, OptionSpec, OptionTraits, Role, Runs, Style, Syntax, SyntaxTraits,
};
use rustc_hash::FxHashMap;

use super::Builder;
use crate::{
    diagnostic::Problem,
    model::{Program, ProgramOption, Word},
};

/// Everything declared about one program or subcommand. The root's subcommands are the programs.
#[derive(Debug, Default)]
pub(super) struct Level {
    names: Vec<String>,
    children: Vec<Level>,
    child_named: FxHashMap<String, usize>,
    options: Vec<ProgramOption>,
    option_named: FxHashMap<String, usize>,
    operands: Option<[Role; 3]>,
    style: Option<Style>,
    runs: Option<(Runs, u8)>,
    traits: SyntaxTraits,
    code_settings: Vec<Word>,
    /// Known once the level is written.
    written: Cell<(Id<Syntax>, Syntax)>,
    /// The options of this level and those that it inherits.
    visible: RefCell<Vec<Rc<FxHashMap<String, OptionSpec>>>>,
}

impl Level {
    pub fn subcommand(&self, name: &str) -> Option<&Self> {
        self.child_named.get(name).map(|&index| &self.children[index])
    }

    fn child(&mut self, aliases: &[String]) -> Result<&mut Self, String> {
        let mut known = aliases.iter().filter_map(|name| self.child_named.get(name).copied());
        let index = known.next().unwrap_or(self.children.len());
        if known.any(|other| other != index) {
            return Err(format!(
                "`{}` are already declared as different commands",
                aliases.join("|")
            ));
        }
        if index == self.children.len() {
            self.children.push(Self::default());
        }
        for name in aliases {
            if self.child_named.insert(name.clone(), index).is_none() {
                self.children[index].names.push(name.clone());
            }
        }
        self.traits |= SyntaxTraits::HAS_SUBCOMMANDS;
        Ok(&mut self.children[index])
    }

    /// Declarations add up in any order. One that contradicts another is an error.
    fn declare(&mut self, program: &Program) -> Result<(), String> {
        fn agree<T: Copy + PartialEq>(
            old: &mut Option<T>,
            new: Option<T>,
            what: &str,
        ) -> Result<(), String> {
            if old.zip(new).is_some_and(|(old, new)| old != new) {
                return Err(format!("`{what}` is already declared differently"));
            }
            *old = old.or(new);
            Ok(())
        }
        agree(&mut self.operands, program.operands, "operands")?;
        agree(&mut self.style, program.style, "style")?;
        agree(&mut self.runs, program.runs, "runs")?;
        self.traits |= program.traits;
        self.code_settings.extend(program.code_settings.iter().cloned());
        program.options.iter().try_for_each(|option| self.add_option(option))
    }

    fn add_option(&mut self, option: &ProgramOption) -> Result<(), String> {
        let mut known = option.names.iter().filter_map(|name| self.option_named.get(name).copied());
        let index = known.next().unwrap_or(self.options.len());
        if index == self.options.len() {
            self.options.push(ProgramOption { names: Vec::new(), ..*option });
        }
        let old = &mut self.options[index];
        let kind = |option: &ProgramOption| {
            (option.value == Role::Undeclared, option.traits.has(OptionTraits::OPTIONAL))
        };
        if known.any(|other| other != index)
            || kind(old) != kind(option)
            || old.value.min(option.value) > Role::Text && old.value != option.value
        {
            return Err(format!(
                "the option `{}` is already declared differently",
                option.names.join("|")
            ));
        }
        (old.value, old.traits) = (old.value.max(option.value), old.traits | option.traits);
        for name in &option.names {
            if self.option_named.insert(name.clone(), index).is_none() {
                old.names.push(name.clone());
            }
        }
        Ok(())
    }
}

/// A written level, or a program that nothing is known about.
#[derive(Clone, Copy, Default)]
pub(super) struct Place<'p>(Option<&'p Level>);

impl PartialEq for Place<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl<'p> Place<'p> {
    pub fn of(level: Option<&'p Level>) -> Self {
        Self(level)
    }

    fn written(self) -> (Id<Syntax>, Syntax) {
        self.0.map(|level| level.written.get()).unwrap_or_default()
    }

    pub fn id(self) -> Id<Syntax> {
        self.written().0
    }

    pub fn has(self, traits: SyntaxTraits) -> bool {
        self.written().1.traits.has(traits)
    }

    pub fn style(self) -> Style {
        self.written().1.style
    }

    pub fn own_operands(self) -> u8 {
        self.written().1.own_operands
    }

    pub fn subcommand(self, name: &str) -> Option<&'p Level> {
        self.0?.subcommand(name)
    }

    pub fn option(self, name: &str) -> Option<OptionSpec> {
        self.0?
            .visible
            .borrow()
            .iter()
            .rev()
            .find_map(|options| options.get(spelled(name, self.style())).copied())
    }
}

/// Where one dash and two mean the same, names are filed with one.
fn spelled(name: &str, style: Style) -> &str {
    if style == Style::Words && name.starts_with("--") { &name[1..] } else { name }
}

/// What writing shares between levels: many have the same options.
#[derive(Default)]
struct Shared {
    specs: FxHashMap<ProgramOption, Id<OptionSpec>>,
    dicts: FxHashMap<Vec<Entry<OptionSpec>>, Dict<OptionSpec>>,
}

impl Builder<'_> {
    pub(super) fn merge_programs(&mut self) -> Level {
        let mut root = Level::default();
        for program in &self.rules.programs {
            for command in &program.commands {
                // Aliases of a program are programs of their own: a rule for one is not for the other.
                let result = command[0].iter().try_for_each(|name| {
                    let first = root.child(std::slice::from_ref(name))?;
                    command[1..]
                        .iter()
                        .try_fold(first, |level, aliases| level.child(aliases))?
                        .declare(program)
                });
                if let Err(reason) = result {
                    let name: Vec<_> = command.iter().map(|aliases| aliases[0].as_str()).collect();
                    let problem = Problem::new(
                        Some(program.location.clone()),
                        format!("for `{}`, {reason}", name.join(" ")),
                    );
                    self.problems.push(problem.help("a declaration can add to the prelude and to other files, but not contradict them"));
                }
            }
        }
        root
    }

    pub(super) fn write_programs(&mut self, root: &Level) -> Dict<Syntax> {
        self.write_children(root, true, &mut Shared::default())
    }

    fn write_children(
        &mut self,
        parent: &Level,
        is_root: bool,
        shared: &mut Shared,
    ) -> Dict<Syntax> {
        let mut entries = Vec::new();
        for level in &parent.children {
            let value = self.write_level(level, (!is_root).then_some(parent), shared);
            entries.extend(level.names.iter().map(|name| Entry { word: self.text(name), value }));
        }
        self.out.dict(entries)
    }

    fn write_level(
        &mut self,
        level: &Level,
        parent: Option<&Level>,
        shared: &mut Shared,
    ) -> Id<Syntax> {
        let style = level.style.unwrap_or(Place(parent).style());
        let inherited =
            Place(parent.filter(|parent| !parent.traits.has(SyntaxTraits::SEPARATE_OPTIONS)));
        let [first_operand, operands, last_operand] = level.operands.unwrap_or_default();
        let (runs, own_operands) = level.runs.unwrap_or_default();
        let (mut entries, mut visible) = (Vec::new(), FxHashMap::default());
        let mut traits = level.traits | SyntaxTraits::ACTS.when(level.runs.is_some());
        for bit in [SyntaxTraits::ACTS, SyntaxTraits::READS, SyntaxTraits::SHORT_VALUES] {
            traits |= bit.when(inherited.has(bit));
        }
        for option in &level.options {
            let value = match shared.specs.get(option) {
                Some(&id) => id,
                None => {
                    let spec = OptionSpec {
                        names: self.text_list(&option.names),
                        value: option.value,
                        traits: option.traits,
                    };
                    *shared.specs.entry(option.clone()).or_insert(self.out.push(spec))
                }
            };
            for name in option.names.iter().map(|name| spelled(name, style)) {
                if visible.insert(name.to_owned(), self.out.get(value)).is_none() {
                    entries.push(Entry { word: self.text(name), value });
                }
                traits |= SyntaxTraits::SHORT_VALUES
                    .when(name.len() == 2 && option.value != Role::Undeclared);
            }
            traits |= traits_for(option.value)
                | SyntaxTraits::ACTS
                    .when(option.traits.has(OptionTraits::IN_PLACE | OptionTraits::UNREADABLE));
        }
        let syntax = Syntax {
            options: *shared
                .dicts
                .entry(entries)
                .or_insert_with_key(|entries| self.out.dict(entries.clone())),
            subcommands: Dict::default(),
            names: if level.names.len() > 1 {
                self.text_list(&level.names)
            } else {
                Default::default()
            },
            inherits: inherited.id(),
            code_settings: if level.code_settings.is_empty() {
                inherited.written().1.code_settings
            } else {
                self.set_of(&level.code_settings)
            },
            traits: traits
                | traits_for(first_operand)
                | traits_for(operands)
                | traits_for(last_operand),
            first_operand,
            operands,
            last_operand,
            style,
            runs,
            own_operands,
        };
        let id = self.out.push(syntax);
        level.written.set((id, syntax));
        let mut chain =
            inherited.0.map(|parent| parent.visible.borrow().clone()).unwrap_or_default();
        chain.push(visible.into());
        level.visible.replace(chain);
        let subcommands = self.write_children(level, false, shared);
        self.out.replace(id, Syntax { subcommands, ..syntax });
        id
    }
}

/// Why a command with an argument of this role is worth scanning to its end.
fn traits_for(role: Role) -> SyntaxTraits {
    match role {
        Role::Undeclared | Role::Text => SyntaxTraits::NONE,
        Role::Read | Role::ReadTree | Role::Attachment | Role::Revision => SyntaxTraits::READS,
        _ => SyntaxTraits::ACTS,
    }
}
