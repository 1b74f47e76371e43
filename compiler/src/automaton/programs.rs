//! Writing the tree of programs, and asking it what the runtime will see.

use execgate_runtime::build::tables::{
    Dict, Habits, Id, Language, Manner, OptionFilter, OptionSpec, OptionTraits, Role, Runner, Runs,
    Source, State, Stock, Style, Syntax, SyntaxTraits,
};
use rustc_hash::FxHashMap;

use super::{
    Builder, Label, Symbol,
    levels::{Level, Outline, has_dashless_options},
};
use crate::model::{self, ProgramOption, Word};

/// A written level, or a program that nothing is known about.
#[derive(Clone, Copy, Default)]
pub(super) struct WrittenLevel<'p>(Option<&'p Level>);

impl PartialEq for WrittenLevel<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.map(std::ptr::from_ref) == other.0.map(std::ptr::from_ref)
    }
}

impl<'p> WrittenLevel<'p> {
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

    pub fn takes_files(self) -> bool {
        self.written().1.operands.is_file()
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

/// Where one dash and two mean the same, names are filed with one.
fn spelled(name: &str, style: Style) -> &str {
    if style == Style::Words && name.starts_with("--") { &name[1..] } else { name }
}

/// What writing shares between levels: many have the same options.
#[derive(Default)]
struct Shared<'p> {
    specs: FxHashMap<ProgramOption, Id<OptionSpec>>,
    dicts: FxHashMap<Vec<(Symbol, Id<OptionSpec>)>, Dict<OptionSpec>>,
    habits: FxHashMap<&'p model::Habits, Id<Habits>>,
    /// By the record without its subcommands, and by what those are like.
    levels: FxHashMap<(Syntax, Vec<Outline<'p>>), Id<Syntax>>,
}

impl Builder<'_> {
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

    pub(super) fn set_if_any(&mut self, words: &[Word]) -> Id<State> {
        if words.is_empty() { Id::NONE } else { self.set_of(words) }
    }

    fn write_habits(&mut self, habits: &model::Habits) -> Id<Habits> {
        if *habits == model::Habits::default() {
            return Id::NONE;
        }
        let outputs = habits.outputs.iter();
        let outputs = Vec::from_iter(outputs.map(|(output, arguments)| {
            (Label::Word(self.symbol(output.name())), self.set_of(arguments))
        }));
        let record = Habits {
            manner: habits.manner,
            ignore_files: self.text_list(&habits.ignore_files),
            file_names: self.set_if_any(&habits.file_names),
            skipped_names: self.set_if_any(&habits.skipped_names),
            options_variable: habits
                .options_variable
                .as_ref()
                .map(|name| self.text(name))
                .unwrap_or_default(),
            discarding: self.set_if_any(&habits.discarding),
            outputs: if outputs.is_empty() {
                Id::NONE
            } else {
                self.state(&outputs, Vec::new(), Default::default())
            },
            harmful_settings: self.set_if_any(&habits.harmful_settings),
            harmless_settings: self.set_if_any(&habits.harmless_settings),
            runner: habits.runner,
            task_manner: habits.task_manner,
            task_names: self.text_list(&habits.task_names),
            language: habits.language,
            same_as: self.text_list(&habits.same_as),
            is_only_like: habits.is_only_like,
            restores: habits.restores,
            modules: self.set_if_any(&habits.modules),
            target: habits
                .target
                .as_ref()
                .map(|it| self.source(it))
                .map(|it| self.out.push(it))
                .unwrap_or_default(),
        };
        self.out.push(record)
    }

    fn source(&mut self, source: &model::TargetSource) -> Source {
        let parts = Vec::from_iter(source.parts.iter().map(|part| self.source(part)));
        Source {
            kind: source.kind,
            text: self.text(&source.text),
            parts: self.out.list(parts),
            obscures: source.obscures,
        }
    }

    fn write_level<'p>(
        &mut self,
        level: &'p Level,
        parent: Option<&Level>,
        shared: &mut Shared<'p>,
    ) -> Id<Syntax> {
        let style = level.style.unwrap_or(WrittenLevel(parent).style());
        let inherited = WrittenLevel(
            parent.filter(|parent| !parent.traits.has(SyntaxTraits::SEPARATE_OPTIONS)),
        );
        let [first_operand, operands, last_operand] = level.operands.unwrap_or_default();
        let (runs, own_operands) = level.runs.unwrap_or_default();
        let (mut entries, mut visible) = (Vec::new(), FxHashMap::default());
        let roles = [first_operand, operands, last_operand];
        let has_code =
            level.habits.runner != Runner::None || level.habits.language != Language::None;
        let is_respelled = !level.habits.same_as.is_empty()
            || !level.habits.modules.is_empty()
            || WrittenLevel(parent).has(SyntaxTraits::RESPELLED);
        let always_acts = runs != Runs::Nothing
            || is_respelled
            || has_code
            || level
                .has(SyntaxTraits::UNREADABLE | SyntaxTraits::DOWNLOADS | SyntaxTraits::PATCHES)
            || level.has(SyntaxTraits::FETCHES)
            || level.habits.restores != Stock::None
            || level.habits.manner.has(Manner::UNSAVES)
            || roles.iter().any(|role| role.acts());
        let mut traits = level.traits
            | SyntaxTraits::ACTS.when(always_acts)
            | SyntaxTraits::HAS_CODE.when(has_code)
            | SyntaxTraits::RESPELLED.when(is_respelled)
            | SyntaxTraits::READS.when(roles.iter().any(|role| role.is_read()));
        let mut acts = if always_acts || has_dashless_options(style) {
            OptionFilter::ALL
        } else {
            inherited.written().1.acts
        };
        for bit in [
            SyntaxTraits::HARMLESS_OPTIONS,
            SyntaxTraits::READS,
            SyntaxTraits::SHORT_VALUES,
            SyntaxTraits::CLOSED,
        ] {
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
                        manner: option.manner,
                        filter: option.filter,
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
                | SyntaxTraits::CLOSED.when(option.reaches_files())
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
            habits: *shared
                .habits
                .entry(&level.habits)
                .or_insert_with(|| self.write_habits(&level.habits)),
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
