//! One command against every layer of the stack.

use super::{
    Input, Walker,
    command::{Call, Caller},
    launch::Pending,
    variables::Reach,
};
use crate::{
    Decision, Effect, Exemption, Flaw, SegmentKind, Shortfall, lookup,
    matcher::{Allowed, Hit, HitKind, Launched, Matcher, Place, Start},
    path,
    tables::{Id, Key, Role, State, SyntaxTraits, Tables},
    word::{Shape, Span, Value},
};

/// A rule can spell out this many assignments before its program.
const MAX_SPELLED_ASSIGNMENTS: usize = 16;

/// What is settled about a command before any layer sees it.
#[derive(Clone, Copy)]
struct Subject {
    call: Call,
    /// The program's name without its folder.
    name: Value,
    has_path: bool,
    /// The first assignment that is neither harmless nor spelled out already.
    harmful: Option<usize>,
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
    pub(super) fn judge(&mut self, call: Call, exemption: Option<Exemption>) -> usize {
        let program = self.memory.words[call.argv().start as usize];
        let name_len = path::basename(self.bytes(program.text)).len();
        let name = Value::literal(program.text.skip(program.text.len() - name_len));
        let is_harmful = |&position: &usize| {
            let (name, _) =
                self.split_assignment(self.memory.words[call.words.start as usize + position]);
            !self.is_harmless(self.bytes(name), Reach::Exported)
        };
        let harmful = (call.spelled..call.assignments).find(is_harmful);
        let subject = Subject { call, name, has_path: name_len < program.text.len(), harmful };
        let mut segment = self.segment(SegmentKind::Command, call.source, call.words);
        let (mut opinion, launches) = (Opinion::default(), self.memory.launches.len());
        for layer in 0..self.layers.len() {
            self.consult(layer, subject, &mut opinion, launches);
        }
        let allowed = opinion.allowed;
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

    #[inline]
    fn consult(&mut self, layer: usize, subject: Subject, opinion: &mut Opinion, launches: usize) {
        let (tables, argv) = (&self.layers[layer].tables, subject.call.argv());
        let is_fed = self.scope.input == Input::Script;
        let mut folders = self.folders();
        let mut matcher = self.matcher(layer, argv, folders);
        matcher.begin(tables.find(tables.root.programs, &subject.name.key(matcher.text)));
        let scan = &matcher.buffers.scan;
        let may_read =
            scan.syntax.traits.has(SyntaxTraits::READS) || scan.syntax.operands == Role::Undeclared;
        let acts = scan.acts || scan.syntax.traits.has(SyntaxTraits::ACTS);
        let names_files = acts || may_read && tables.root.reads.is_some() || is_fed;
        let mut unsets_harmful = false;
        if names_files {
            matcher.scan_all();
            if matcher.buffers.scan.acts {
                (folders, unsets_harmful) = self.follow_options(layer, argv, opinion);
            }
        }
        let trusts_path = !subject.has_path || self.trusts_path(tables, subject);
        let blocker = subject.harmful.map(|_| Shortfall::Variable);
        let start = Start { state: tables.root.literal, blocker, trusts_path };
        self.match_rules(layer, subject, tables.root.restrictions, start, folders, opinion);
        if acts {
            let is_harmless = self.queue_launches(layer, argv, folders, launches);
            opinion.is_harmless_launcher |= is_harmless && trusts_path && !unsets_harmful;
        }
        if names_files {
            let names_file = self.check_operands(layer, argv, folders, launches);
            opinion.nibbles |=
                !names_file && self.memory.buffers.scan.syntax.traits.has(SyntaxTraits::NIBBLES);
        }
        if tables.root.folded.is_some() {
            let subject = self.folded(subject);
            let mut matcher = self.matcher(layer, subject.call.argv(), folders);
            matcher.begin(tables.find(tables.root.programs, &subject.name.key(matcher.text)));
            let start = Start { state: tables.root.folded, ..start };
            self.match_rules(
                layer,
                subject,
                tables.root.folded_restrictions,
                start,
                folders,
                opinion,
            );
        }
    }

    /// Walks a layer's restriction trie and its word-for-word trie.
    #[inline]
    fn match_rules(
        &mut self,
        layer: usize,
        subject: Subject,
        restrictions: Id<State>,
        start: Start,
        folders: Span,
        opinion: &mut Opinion,
    ) {
        let call = subject.call;
        let mut allowed = Allowed { miss: None, ..opinion.allowed };
        let mut matcher = self.matcher(layer, call.argv(), folders);
        if restrictions.is_some() {
            matcher.walk_restrictions(
                restrictions,
                &subject.name.key(matcher.text),
                subject.has_path,
            );
        }
        matcher.walk_literally(start, subject.has_path, &mut allowed);
        // A rule may spell out the last assignments, or all of them.
        for first in call.assignments.saturating_sub(MAX_SPELLED_ASSIGNMENTS)..call.assignments {
            let tables = &self.layers[layer].tables;
            let words = call.words.take(call.assignments).skip(first).of(&self.memory.words);
            let mut state = start.state;
            for word in words.iter().map(|word| word.word(&self.memory.tree.text)) {
                let patterns = tables.iter(tables.get(tables.get(state).branches).patterns);
                let by_pattern = patterns.filter(|edge| {
                    tables.text(tables.get(edge.pattern).prefix).contains(&b'=')
                        && tables.pattern_must_match(edge.pattern, word)
                });
                let by_text = word
                    .known()
                    .map(|text| tables.step(state, &Key::new(text)))
                    .filter(|state| state.is_some());
                state = by_text.or(by_pattern.map(|edge| edge.target).next()).unwrap_or_default();
            }
            if state.is_some() {
                let blocker =
                    start.blocker.filter(|_| subject.harmful.is_none_or(|harmful| harmful < first));
                self.matcher(layer, call.argv(), folders).walk_literally(
                    Start { state, blocker, ..start },
                    subject.has_path,
                    &mut allowed,
                );
            }
        }
        if let Some((rule, shortfall, word)) = allowed.miss {
            let position = match shortfall {
                Shortfall::Variable => subject.harmful,
                _ => word.map(|word| word + call.assignments),
            };
            let cause = position
                .and_then(|position| call.words.of(&self.memory.words).get(position).copied());
            opinion.miss =
                Some(Hit { layer: layer as u32, rule, kind: HitKind::Missed(shortfall), cause });
        }
        opinion.allowed = allowed;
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
                    .is_some_and(|name| self.is_harmless(name, Reach::Local))
            {
                unsets_harmful = true;
            }
        }
        (folders, unsets_harmful)
    }

    /// Whether the program's path is in every list for its name, or with no list, in a system directory.
    fn trusts_path(&self, tables: &Tables, subject: Subject) -> bool {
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
    fn folded(&mut self, subject: Subject) -> Subject {
        let start = self.memory.words.len();
        for position in subject.call.words.range() {
            let value = self.memory.words[position];
            self.spend(value.text.len() / 2);
            let mut folded = Vec::new();
            for chunk in self.bytes(value.text).utf8_chunks() {
                folded.extend_from_slice(lookup::fold(chunk.valid()).as_bytes());
                folded.extend_from_slice(chunk.invalid());
            }
            let text = self.memory.tree.append(&folded);
            self.memory.words.push(Value { text, ..value });
        }
        let call = Call { words: Span::new(start, self.memory.words.len()), ..subject.call };
        let program = self.memory.words[call.argv().start as usize].text;
        let name = program.skip(program.len() - path::basename(self.bytes(program)).len());
        Subject { call, name: Value::literal(name), ..subject }
    }
}
