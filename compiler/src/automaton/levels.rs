//! Merging `program` and `launcher` declarations into one tree of subcommands.

use std::{
    cell::{Cell, OnceCell, RefCell},
    rc::Rc,
};

use execgate_runtime::build::tables::{
    Filter, Id, OptionFilter, OptionSpec, OptionTraits, Role, Runs, Style, Syntax, SyntaxTraits,
};
use rustc_hash::FxHashMap;

use crate::{
    diagnostic::Problem,
    model::{Habits, Program, ProgramOption, Rules, Word},
};

/// Everything declared about one program or subcommand. The root's subcommands are the programs.
#[derive(Debug, Default)]
pub(crate) struct Level {
    pub(super) names: Vec<String>,
    pub(super) children: Vec<Level>,
    child_named: FxHashMap<String, usize>,
    pub(super) options: Vec<ProgramOption>,
    option_named: FxHashMap<String, usize>,
    pub(super) operands: Option<[Role; 3]>,
    pub(super) style: Option<Style>,
    pub(super) runs: Option<(Runs, u8)>,
    pub(super) traits: SyntaxTraits,
    pub(super) code_settings: Vec<Word>,
    pub(super) habits: Habits,
    runs_code: bool,
    alias_filters: OnceCell<(OptionFilter, FxHashMap<Vec<u8>, OptionFilter>)>,
    /// Known once the level is written.
    pub(super) written: Cell<(Id<Syntax>, Syntax)>,
    /// The options of this level and those that it inherits.
    pub(super) visible: RefCell<Vec<Rc<FxHashMap<String, OptionSpec>>>>,
}

impl Level {
    /// The root of everything that `rules` declare.
    pub fn merge(rules: &Rules, problems: &mut Vec<Problem>) -> Self {
        let mut root = Self::default();
        for program in &rules.programs {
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
                    problems.push(problem.help("a declaration can add to the prelude and to other files, but not contradict them"));
                }
            }
        }
        root
    }

    pub fn has(&self, traits: SyntaxTraits) -> bool {
        self.traits.has(traits)
    }

    pub fn own_operands(&self) -> u8 {
        self.runs.map_or(0, |(_, count)| count)
    }

    pub fn is_launcher(&self) -> bool {
        self.runs.is_some_and(|(runs, _)| runs != Runs::Nothing)
    }

    pub fn launches_command(&self) -> bool {
        matches!(self.runs, Some((Runs::Command | Runs::Joined, _)))
    }

    pub fn is_shell(&self) -> bool {
        self.is_launcher() && !self.launches_command()
    }

    pub fn runs_code(&self) -> bool {
        self.runs_code || self.runs.is_some()
    }

    pub fn has_code_option(&self) -> bool {
        self.options.iter().any(|option| matches!(option.value, Role::Command | Role::Script))
    }

    pub fn takes_files(&self) -> bool {
        self.operands
            .iter()
            .flatten()
            .any(|&role| role != Role::Undeclared && !role.is_text() && !role.is_listed())
    }

    pub fn subcommand(&self, name: &str) -> Option<&Self> {
        self.child_named.get(name).map(|&index| &self.children[index])
    }

    pub(super) fn outline_below(&self) -> Vec<Outline<'_>> {
        let outlines = self.children.iter().map(|child| Outline {
            declared: (&child.names, &child.options, &child.code_settings),
            settings: (child.operands, child.style, child.traits),
            runs: child.runs,
            habits: &child.habits,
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
        let finest = self.operands.zip(program.operands).and_then(|(old, new)| {
            Some([finer(old[0], new[0])?, finer(old[1], new[1])?, finer(old[2], new[2])?])
        });
        self.operands = finest.or(self.operands);
        agree(&mut self.operands, finest.or(program.operands), "operands")?;
        agree(&mut self.style, program.style, "style")?;
        agree(&mut self.runs, program.runs, "runs")?;
        self.traits |= program.traits;
        self.runs_code |= program.runs_code;
        agree(&mut self.habits.target.as_ref(), program.habits.target.as_ref(), "target")?;
        let [mut old, new] =
            [&self.habits, &program.habits].map(|it| Some(&it.same_as).filter(|it| !it.is_empty()));
        agree(&mut old, new, "same_as")?;
        self.habits.add(&program.habits);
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
            || old.filter.min(option.filter) != Filter::None && old.filter != option.filter
            || !old.value.is_text()
                && !option.value.is_text()
                && finer(old.value, option.value).is_none()
        {
            return Err(format!(
                "the option `{}` is already declared differently",
                option.names.join("|")
            ));
        }
        // Any other role says more than that the value is text.
        old.value = if old.value.is_text() {
            option.value
        } else {
            finer(old.value, option.value).unwrap_or(old.value)
        };
        old.traits |= option.traits;
        old.manner |= option.manner;
        old.filter = old.filter.max(option.filter);
        for name in &option.names {
            if self.option_named.insert(name.clone(), index).is_none() {
                old.names.push(name.clone());
            }
        }
        Ok(())
    }
}

/// Of two roles that do not contradict each other, the one that says more. A replaced file is written.
fn finer(a: Role, b: Role) -> Option<Role> {
    let (coarse, fine) = (a.min(b), a.max(b));
    let is_finer = matches!(coarse, Role::Write | Role::WriteTree) && fine >= Role::Replace;
    (a == b || is_finer).then_some(fine)
}

/// All that is declared about a subcommand, to compare it with another.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Outline<'p> {
    declared: (&'p [String], &'p [ProgramOption], &'p [Word]),
    settings: (Option<[Role; 3]>, Option<Style>, SyntaxTraits),
    runs: Option<(Runs, u8)>,
    habits: &'p Habits,
    below: Vec<Self>,
}

pub(super) fn has_dashless_options(style: Style) -> bool {
    matches!(style, Style::Shell | Style::Keywords | Style::Tar)
}

impl ProgramOption {
    /// Whether it writes, runs or reads a file. A program with one such option may have more.
    pub(super) fn reaches_files(&self) -> bool {
        self.value.is_read()
            || self.value.is_written()
            || matches!(self.value, Role::Script | Role::Command)
            || self.traits.has(OptionTraits::IN_PLACE | OptionTraits::WRITES_FOLDER)
    }

    pub(super) fn filter(&self) -> OptionFilter {
        let filters = self
            .names
            .iter()
            .map(|name| OptionFilter::of_name(name.trim_start_matches('-').as_bytes()));
        filters.fold(OptionFilter::default(), OptionFilter::or)
    }
}
