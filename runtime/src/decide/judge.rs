//! One command against every layer of the stack.

use super::{
    Input, Walker,
    command::{Call, Caller},
    launch::Pending,
    variables::Reach,
};
use crate::{
    Decision, Effect, Exemption, Flaw, SegmentKind, Shortfall, aliases,
    matcher::{Allowed, Hit, HitKind, Launched, Matcher, Place, Start},
    path,
    tables::{Id, Key, Program, Role, State, SyntaxTraits, Tables},
    word::{Shape, Span, Value},
};

/// What is settled about a command before any layer sees it.
#[derive(Clone, Copy)]
pub(super) struct Subject {
    pub call: Call,
    /// The program's name without its folder.
    pub name: Value,
    pub has_path: bool,
    /// The first assignment that is neither harmless nor spelled out already.
    pub harmful: Option<usize>,
}

/// What the layers make of a command.
#[derive(Default)]
struct Opinion {
    allowed: Allowed,
    miss: Option<Hit>,
    is_harmless_launcher: bool,
    /// The folder outside the workspace that a global option changes to.
    outside: Option<Value>,
    nibbles: bool,
}

impl Walker<'_> {
    /// Adds the segment for `call`, and queues what it launches. Gives how many of its words,
    /// from the program on, an allow spells out.
    #[inline]
    pub(super) fn judge(&mut self, call: Call, exemption: Option<Exemption>) -> usize {
        let program = self.memory.words[call.argv().start as usize];
        let has_path = program.key(&self.memory.tree.text).contains(b'/');
        let name = if has_path { self.name_of(program) } else { program };
        let is_harmful = |&position: &usize| {
            let (name, value) =
                self.split_assignment(self.memory.words[call.words.start as usize + position]);
            !self.is_harmless(self.bytes(name), value, Reach::Exported)
        };
        let harmful = (call.spelled..call.assignments).find(is_harmful);
        let subject = Subject { call, name, has_path, harmful };
        if self.context.traces.is_some() {
            self.route(&subject);
        }
        if self.context.is_guarded {
            self.check_self_approval(&subject);
        }
        let mut segment = self.segment(SegmentKind::Command, call.source, call.words);
        let (mut opinion, launches) = (Opinion::default(), self.memory.launches.len());
        for layer in 0..self.layers.len() {
            self.consult(layer, &subject, &mut opinion, launches);
        }
        let allowed = &opinion.allowed;
        let exemption = exemption.or(opinion.is_harmless_launcher.then_some(Exemption::Launcher));
        let exemption = exemption
            .filter(|_| harmful.is_none())
            .or((call.spelled > call.assignments).then_some(Exemption::Spelled));
        if allowed.spelled > 0
            && program.is_literal()
            && (exemption.is_none() || allowed.effect.is_some() || allowed.spelled > 1)
        {
            (segment.decision, segment.effect) =
                (Decision::Allow, allowed.effect.unwrap_or(Effect::Run));
        } else if exemption.is_some() {
            segment.exemption = exemption;
        } else {
            self.memory.hits.extend(opinion.miss);
        }
        self.add(segment);
        if let Some(folder) = opinion.outside.filter(|_| allowed.spelled > 0 && !allowed.in_place) {
            self.judge_as_cd(folder, call.source);
        }
        if opinion.nibbles && self.scope.input == Input::Script {
            self.unreadable(Flaw::ReadsOwnScript, call.source);
        }
        allowed.spelled.max(call.spelled.saturating_sub(call.assignments))
    }

    fn name_of(&self, program: Value) -> Value {
        let len = path::basename(self.bytes(program.text)).len();
        Value::literal(program.text.skip(program.text.len() - len))
    }

    #[cold]
    fn judge_as_cd(&mut self, folder: Value, source: Span) {
        let start = self.memory.words.len();
        self.memory.words.extend([self.constant(11..13, Shape::NONE), folder]);
        let call = Call {
            words: Span::new(start, start + 2),
            assignments: 0,
            source,
            spelled: 0,
            by: Caller::Program,
        };
        let launches = self.memory.launches.len();
        self.nested(source, |walker| walker.judge(call, None));
        self.memory.launches.truncate(launches);
    }

    #[inline(always)]
    pub(super) fn matcher(&mut self, layer: usize, words: Span, folders: Span) -> Matcher<'_> {
        let memory = &mut *self.memory;
        Matcher {
            tables: &self.layers[layer].tables,
            layer: layer as u32,
            text: &memory.tree.text,
            words: words.of(&memory.words),
            place: Place {
                folders: folders.of(&memory.flows.folders),
                anchors: Some(&self.context.anchors),
            },
            buffers: &mut memory.buffers,
            hits: &mut memory.hits,
        }
    }

    #[inline(always)]
    fn consult(&mut self, layer: usize, subject: &Subject, opinion: &mut Opinion, launches: usize) {
        let (tables, argv) = (&self.layers[layer].tables, subject.call.argv());
        let (is_fed, mut folders) = (self.scope.input == Input::Script, self.folders());
        let path = subject.has_path.then(|| self.trusts_path(tables, subject));
        let mut matcher = self.matcher(layer, argv, folders);
        let program =
            tables.get(tables.find(tables.root.programs, &subject.name.key(matcher.text)));
        // `RM` and `git.exe` are read, and restricted, as the plain names are.
        let name = subject.name.text.of(matcher.text);
        let plain_name = program.syntax.is_none().then(|| aliases::plain_name(name)).flatten();
        let plain_name = plain_name.as_deref().map(Key::new);
        let syntax = match &plain_name {
            Some(name) => tables.get(tables.find(tables.root.programs, name)).syntax,
            None => program.syntax,
        };
        matcher.begin(syntax);
        let may_act = matcher.plain_level(syntax).is_none_or(|level| {
            let syntax = tables.get(level);
            matcher.buffers.scan.may_be_closed = syntax.traits.has(SyntaxTraits::CLOSED);
            let may_read =
                syntax.traits.has(SyntaxTraits::READS) || syntax.operands == Role::Undeclared;
            may_read && tables.root.reads.is_some()
                || tables.root.lists.is_some()
                || is_fed
                || matcher.may_have(syntax.acts)
        });
        if may_act {
            let is_trusted = path != Some(false) && plain_name.is_none();
            folders = self.follow_arguments(layer, argv, opinion, launches, is_trusted);
        }
        if let Some(name) = &plain_name {
            self.matcher(layer, argv, folders).walk_restrictions(
                tables.root.restrictions,
                name,
                false,
            );
        }
        let blocker = subject.harmful.map(|_| Shortfall::Variable);
        let start = Start { state: tables.root.literal, named: program.literal, blocker, path };
        self.match_rules(
            layer,
            subject,
            (tables.root.restrictions, program),
            start,
            folders,
            opinion,
        );
        if tables.root.folded.is_some() {
            self.consult_folded(layer, subject, start, folders, opinion);
        }
    }

    /// Scans the arguments for folders, files and what is launched. Gives the command's folders.
    #[inline(never)]
    fn follow_arguments(
        &mut self,
        layer: usize,
        argv: Span,
        opinion: &mut Opinion,
        launches: usize,
        is_trusted: bool,
    ) -> Span {
        let (mut folders, mut unsets_harmful) = (self.folders(), false);
        self.matcher(layer, argv, folders).scan_all();
        let scan = &self.memory.buffers.scan;
        let traits = scan.syntax.traits;
        let acts = scan.acts || traits.has(SyntaxTraits::ACTS);
        if scan.acts {
            (folders, unsets_harmful) = self.follow_options(layer, argv, opinion);
        }
        if acts {
            let is_harmless = self.queue_launches(layer, argv, folders, launches);
            opinion.is_harmless_launcher |= is_harmless && is_trusted && !unsets_harmful;
        }
        let root = &self.layers[layer].tables.root;
        if acts || root.reads.is_some() || root.lists.is_some() || self.scope.input == Input::Script
        {
            let names_file = self.check_operands(layer, argv, folders, launches);
            opinion.nibbles |= !names_file && traits.has(SyntaxTraits::NIBBLES);
        }
        folders
    }

    #[cold]
    fn consult_folded(
        &mut self,
        layer: usize,
        subject: &Subject,
        start: Start,
        folders: Span,
        opinion: &mut Opinion,
    ) {
        let (tables, subject) = (&self.layers[layer].tables, self.folded(subject));
        let mut matcher = self.matcher(layer, subject.call.argv(), folders);
        let (name, root) = (subject.name.key(matcher.text), tables.root);
        matcher.begin(tables.get(tables.find(root.programs, &name)).syntax);
        let program = Program {
            restrictions: tables.step(root.folded_restrictions, &name),
            ..Program::default()
        };
        let start = Start { state: root.folded, named: tables.step(root.folded, &name), ..start };
        self.match_rules(
            layer,
            &subject,
            (root.folded_restrictions, program),
            start,
            folders,
            opinion,
        );
    }

    /// Walks a layer's restriction trie, given with the program's place in it, and its word-for-word trie.
    #[inline(always)]
    fn match_rules(
        &mut self,
        layer: usize,
        subject: &Subject,
        (root, program): (Id<State>, Program),
        start: Start,
        folders: Span,
        opinion: &mut Opinion,
    ) {
        let call = &subject.call;
        let mut matcher = self.matcher(layer, call.argv(), folders);
        let tables = matcher.tables;
        if subject.has_path
            || tables.root.restricts_by_pattern
            || matcher.may_be_restricted(program.restrictions)
        {
            matcher.walk_restrictions(root, &subject.name.key(matcher.text), subject.has_path);
        }
        matcher.walk_literally(start, &mut opinion.allowed);
        if call.assignments > 0 {
            self.match_assignments(layer, subject, start, folders, &mut opinion.allowed);
        }
        if let Some((rule, shortfall, word)) = opinion.allowed.miss.take() {
            let position = match shortfall {
                Shortfall::Variable => subject.harmful,
                _ => word.map(|word| word + call.assignments),
            };
            let cause = position
                .and_then(|position| call.words.of(&self.memory.words).get(position).copied());
            opinion.miss =
                Some(Hit { layer: layer as u32, rule, kind: HitKind::Missed(shortfall), cause });
        }
    }

    /// A rule may spell out the last assignments, or all of them.
    #[inline(never)]
    fn match_assignments(
        &mut self,
        layer: usize,
        subject: &Subject,
        start: Start,
        folders: Span,
        allowed: &mut Allowed,
    ) {
        let (tables, call) = (&self.layers[layer].tables, subject.call);
        for first in 0..call.assignments {
            let text = &self.memory.tree.text;
            let words = call.words.take(call.assignments).skip(first).of(&self.memory.words);
            let mut state = start.state;
            for word in words.iter().map(|word| word.word(text)) {
                let mut patterns = tables.iter(tables.get(tables.get(state).branches).patterns);
                let by_pattern = patterns.find(|edge| {
                    tables.text(tables.get(edge.pattern).prefix).contains(&b'=')
                        && tables.pattern_must_match(edge.pattern, word)
                });
                let by_text = word
                    .known()
                    .map(|text| tables.step(state, &Key::new(text)))
                    .filter(|state| state.is_some());
                state = by_text.or(by_pattern.map(|edge| edge.target)).unwrap_or_default();
                self.fuel = self.fuel.saturating_sub(1);
                if state.is_none() || self.fuel == 0 {
                    break;
                }
            }
            if state.is_some() {
                let blocker =
                    start.blocker.filter(|_| subject.harmful.is_none_or(|harmful| harmful < first));
                let start = Start {
                    state,
                    named: tables.step(state, &subject.name.key(text)),
                    blocker,
                    ..start
                };
                self.matcher(layer, call.argv(), folders).walk_literally(start, allowed);
            }
        }
    }

    /// The command's folders after its options, and whether one of them unsets a harmful variable.
    fn follow_options(&mut self, layer: usize, argv: Span, opinion: &mut Opinion) -> (Span, bool) {
        let (mut folders, mut unsets_harmful) = (self.folders(), false);
        let mut position = 0;
        while let Some((role, value)) =
            self.matcher(layer, argv, folders).option_value(&mut position)
        {
            if role == Role::Folder {
                folders = self.change_folder(folders, value);
                opinion.outside = (!self.in_workspace(folders)).then_some(value);
            } else if role == Role::Variable
                && !self
                    .word(value)
                    .known()
                    .is_some_and(|name| self.is_harmless(name, None, Reach::Local))
            {
                unsets_harmful = true;
            }
        }
        (folders, unsets_harmful)
    }

    /// Whether the program's path is in every list for its name, or with no list, in a system directory.
    pub(super) fn trusts_path(&self, tables: &Tables, subject: &Subject) -> bool {
        let program = self.memory.words[subject.call.argv().start as usize];
        let (path, name) = (self.bytes(program.text), subject.name.key(&self.memory.tree.text));
        let lists = self
            .layers
            .iter()
            .map(|policy| (&policy.tables, policy.tables.find(policy.tables.root.hosts, &name)));
        let mut lists = lists.filter(|(_, host)| host.is_some()).peekable();
        if lists.peek().is_none() {
            return program.is_literal()
                && tables.set_contains(
                    tables.root.system_directories,
                    &path[..path.len() - name.bytes.len() - 1],
                );
        }
        program.is_literal()
            && lists.all(|(tables, host)| {
                tables.iter(tables.get(host).common).any(|listed| tables.text(listed) == path)
            })
    }

    fn queue_launches(&mut self, layer: usize, argv: Span, folders: Span, first: usize) -> bool {
        let mut launches = std::mem::take(&mut self.memory.launches);
        let earlier = launches.len();
        let is_harmless = self.matcher(layer, argv, folders).launches(&mut |launch| {
            let is_moved = launch.elsewhere && !matches!(launch.what, Launched::Unreadable(_));
            let pending =
                Pending { launch, folders: if is_moved { Span::default() } else { folders } };
            // Layers mostly agree, and then once is enough.
            if !launches[first..earlier].iter().take(64).any(|other| *other == pending) {
                launches.push(pending);
            }
        });
        self.memory.launches = launches;
        is_harmless
    }

    /// The command as `canonical_matching` rules see it.
    fn folded(&mut self, subject: &Subject) -> Subject {
        let start = self.memory.words.len();
        for position in subject.call.words.range() {
            let value = self.memory.words[position];
            self.spend(value.text.len() / 2);
            let mut folded = Vec::new();
            aliases::push_folded(&mut folded, self.bytes(value.text));
            let text = self.memory.tree.append(&folded);
            self.memory.words.push(Value { text, ..value });
        }
        let call = Call { words: Span::new(start, self.memory.words.len()), ..subject.call };
        Subject {
            call,
            name: self.name_of(self.memory.words[call.argv().start as usize]),
            ..*subject
        }
    }
}
