//! Merging `program` and `launcher` declarations into one tree of subcommands.

use std::{
    cell::{Cell, OnceCell, RefCell},
    rc::Rc,
};

use execgate_runtime::tables::{
    Dict, Id, OptionFilter, OptionSpec, OptionTraits, Role, Runs, Style, Syntax, SyntaxTraits,
};
use rustc_hash::FxHashMap;

use super::{Builder, Symbol};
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
    alias_filters: OnceCell<(OptionFilter, FxHashMap<Vec<u8>, OptionFilter>)>,
    /// Known once the level is written.
    written: Cell<(Id<Syntax>, Syntax)>,
    /// The options of this level and those that it inherits.
    visible: RefCell<Vec<Rc<FxHashMap<String, OptionSpec>>>>,
}

impl Level {
    pub fn subcommand(&self, name: &str) -> Option<&Self> {
        self.child_named.get(name).map(|&index| &self.children[index])
    }

    fn outline_below(&self) -> Vec<Outline<'_>> {
        let outlines = self.children.iter().map(|child| Outline {
            declared: (&child.names, &child.options, &child.code_settings),
            settings: (child.operands, child.style, child.traits),
            runs: child.runs,
            below: child.outline_below(),
        });
        outlines.collect()
    }

    pub fn aliases(&self) -> &[String] {
        &self.names
    }

    /// Admits every alias that the option `name`, given without dashes, has at this level or below.
    pub fn alias_filter(&self, name: &[u8]) -> OptionFilter {
        let (all, by_name) = self.alias_filters.get_or_init(|| {
            let (mut all, mut by_name) = (OptionFilter::default(), FxHashMap::default());
            let mut levels = vec![self];
            while let Some(level) = levels.pop() {
                if level.style.is_some_and(has_dashless_options) {
                    all = OptionFilter::ALL;
                }
                for option in &level.options {
                    for name in &option.names {
                        let filter: &mut OptionFilter =
                            by_name.entry(name.trim_start_matches('-').into()).or_default();
                        *filter = filter.or(option.filter());
                    }
                }
                levels.extend(&level.children);
            }
            (all, by_name)
        });
        all.or(by_name.get(name).copied().unwrap_or_default())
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
        self.0.map(std::ptr::from_ref) == other.0.map(std::ptr::from_ref)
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

    pub fn level(self) -> Option<&'p Level> {
        self.0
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

fn has_dashless_options(style: Style) -> bool {
    matches!(style, Style::Shell | Style::Keywords | Style::Tar)
}

impl ProgramOption {
    fn filter(&self) -> OptionFilter {
        let filters = self
            .names
            .iter()
            .map(|name| OptionFilter::of_name(name.trim_start_matches('-').as_bytes()));
        filters.fold(OptionFilter::default(), OptionFilter::or)
    }
}

/// Where one dash and two mean the same, names are filed with one.
fn spelled(name: &str, style: Style) -> &str {
    if style == Style::Words && name.starts_with("--") { &name[1..] } else { name }
}

/// All that is declared about a subcommand, to compare it with another.
#[derive(PartialEq, Eq, Hash)]
struct Outline<'p> {
    declared: (&'p [String], &'p [ProgramOption], &'p [Word]),
    settings: (Option<[Role; 3]>, Option<Style>, SyntaxTraits),
    runs: Option<(Runs, u8)>,
    below: Vec<Self>,
}

/// What writing shares between levels: many have the same options.
#[derive(Default)]
struct Shared<'p> {
    specs: FxHashMap<ProgramOption, Id<OptionSpec>>,
    dicts: FxHashMap<Vec<(Symbol, Id<OptionSpec>)>, Dict<OptionSpec>>,
    /// By the record without its subcommands, and by what those are like.
    levels: FxHashMap<(Syntax, Vec<Outline<'p>>), Id<Syntax>>,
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

    pub(super) fn write_programs(&mut self, root: &Level) -> Vec<(Symbol, Id<Syntax>)> {
        self.write_children(root, true, &mut Shared::default())
    }

    fn write_children<'p>(
        &mut self,
        parent: &'p Level,
        is_root: bool,
        shared: &mut Shared<'p>,
    ) -> Vec<(Symbol, Id<Syntax>)> {
        let mut entries = Vec::new();
        for level in &parent.children {
            let value = self.write_level(level, (!is_root).then_some(parent), shared);
            entries.extend(level.names.iter().map(|name| (self.symbol(name), value)));
        }
        entries
    }

    fn write_level<'p>(
        &mut self,
        level: &'p Level,
        parent: Option<&Level>,
        shared: &mut Shared<'p>,
    ) -> Id<Syntax> {
        let style = level.style.unwrap_or(Place(parent).style());
        let inherited =
            Place(parent.filter(|parent| !parent.traits.has(SyntaxTraits::SEPARATE_OPTIONS)));
        let [first_operand, operands, last_operand] = level.operands.unwrap_or_default();
        let (runs, own_operands) = level.runs.unwrap_or_default();
        let (mut entries, mut visible) = (Vec::new(), FxHashMap::default());
        let roles = [first_operand, operands, last_operand];
        let always_acts = runs != Runs::Nothing || roles.iter().any(|role| role.acts());
        let mut traits = level.traits
            | SyntaxTraits::ACTS.when(always_acts)
            | SyntaxTraits::READS.when(roles.iter().any(|role| role.is_read()));
        let mut acts = if always_acts || has_dashless_options(style) {
            OptionFilter::ALL
        } else {
            inherited.written().1.acts
        };
        for bit in [SyntaxTraits::HARMLESS_OPTIONS, SyntaxTraits::READS, SyntaxTraits::SHORT_VALUES]
        {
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
                    entries.push((self.symbol(name), value));
                }
                traits |= SyntaxTraits::SHORT_VALUES
                    .when(name.len() == 2 && option.value != Role::Undeclared);
            }
            traits |= SyntaxTraits::READS.when(option.value.is_read())
                | SyntaxTraits::HARMLESS_OPTIONS.when(option.traits.has(OptionTraits::HARMLESS));
            if self.out.get(value).acts() {
                acts = acts.or(option.filter());
            }
        }
        let syntax = Syntax {
            options: *shared.dicts.entry(entries).or_insert_with_key(|entries| self.dict(entries)),
            subcommands: Dict::default(),
            inherits: inherited.id(),
            code_settings: if level.code_settings.is_empty() {
                inherited.written().1.code_settings
            } else {
                self.set_of(&level.code_settings)
            },
            traits,
            acts,
            first_operand,
            operands,
            last_operand,
            style,
            runs,
            own_operands,
        };
        let key = (syntax, level.outline_below());
        let known = shared.levels.get(&key).copied();
        let id = known.unwrap_or_else(|| self.out.push(syntax));
        shared.levels.insert(key, id);
        level.written.set((id, syntax));
        let mut chain =
            inherited.0.map(|parent| parent.visible.borrow().clone()).unwrap_or_default();
        chain.push(visible.into());
        level.visible.replace(chain);
        let subcommands = self.write_children(level, false, shared);
        if known.is_none() {
            let subcommands = self.dict(&subcommands);
            self.out.replace(id, Syntax { subcommands, ..syntax });
        }
        id
    }
}
