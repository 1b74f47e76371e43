//! The lines of a makefile: assignments, conditions, includes and rules.

use execgate_runtime::disk::{Reading, Variable};

use super::{Definition, Make, Rule, Setter, Spot, expand::find_outside};
use crate::{
    shell::GAP,
    tasks::{expand, joined},
};

const OPERATORS: [&str; 7] = [":::=", "::=", ":=", "?=", "+=", "!=", "="];

/// An `if` that has not ended.
struct Condition {
    is_active: bool,
    /// No later branch can be.
    is_spent: bool,
}

/// Its name, operator and value, if `line` is an assignment.
fn split_assignment(line: &str) -> Option<(&str, &str, &str)> {
    let at = find_outside(line, b":=")?;
    let start = if line[at..].starts_with('=') && line[..at].ends_with(['?', '+', '!']) {
        at - 1
    } else {
        at
    };
    let operator = OPERATORS.into_iter().find(|it| line[start..].starts_with(it))?;
    Some((line[..start].trim(), operator, line[start + operator.len()..].trim_start()))
}

fn first_word(line: &str) -> (&str, &str) {
    let (word, rest) = line.split_at(line.find([' ', '\t', '(']).unwrap_or(line.len()));
    (word, rest.trim_start())
}

/// Without its comment, and with its continued lines joined.
fn plain(line: &str) -> String {
    let mut joined =
        Vec::from_iter(line.split("\\\n").map(|part| part.trim_matches([' ', '\t']))).join(" ");
    let mut from = 0;
    while let Some(at) = find_outside(&joined[from..], b"#").map(|at| from + at) {
        if !joined[..at].ends_with('\\') {
            joined.truncate(at);
            break;
        }
        joined.replace_range(at - 1..at, "");
        from = at;
    }
    joined
}

/// Each with its number. A backslash at the end takes in the next.
fn logical_lines(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let (mut start, mut end, mut first) = (0, 0, 1);
    (1..).zip(text.split('\n')).filter_map(move |(number, line)| {
        end += line.len() + 1;
        let is_continued = line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
            && end <= text.len();
        (!is_continued).then(|| {
            (
                std::mem::replace(&mut first, number + 1),
                &text[std::mem::replace(&mut start, end)..end - 1],
            )
        })
    })
}

impl Make<'_, '_> {
    pub(super) fn include(&mut self, name: &str) {
        if name.contains(GAP) {
            self.has_unread = true;
            return self.unknown();
        }
        let file = joined(&self.reader.call.folder, name);
        match self.reader.scene.read(&file) {
            Reading::Text(text) if self.reader.spend(text.len() + 4096) => {
                self.nested(|make| make.parse_file(name, &text))
            }
            Reading::Text(_) => {}
            Reading::Missing => self.makefiles.push(name.to_owned()),
            // Such a file, as `.env` is, only sets variables.
            Reading::Restricted => self.has_unread = true,
            Reading::Unreadable(flaw) => _ = self.reader.fail::<()>(&file, 1, flaw),
        }
    }

    pub(super) fn parse_file(&mut self, name: &str, text: &str) {
        let spot = Spot { file: joined(&self.reader.call.folder, name).into(), line: 1 };
        let outer = std::mem::replace(&mut self.spot, spot);
        self.makefiles.push(name.trim_start_matches("./").to_owned());
        self.assign("MAKEFILE_LIST", "+=", name, Setter::File, false);
        self.parse_lines(text, true);
        if outer.file.has_root() {
            self.spot = outer;
        }
    }

    /// Text that has no lines of its own, as that of `eval`.
    pub(super) fn parse(&mut self, text: &str) {
        self.parse_lines(text, false);
    }

    fn parse_lines(&mut self, text: &str, is_file: bool) {
        let (mut lines, mut conditions, mut rule) =
            (logical_lines(text), Vec::<Condition>::new(), None::<usize>);
        while let Some((number, raw)) =
            lines.next().filter(|(_, raw)| self.reader.spend(raw.len() + 32))
        {
            self.spot.line = if is_file { number } else { self.spot.line };
            let is_active = conditions.last().is_none_or(|it| it.is_active);
            let prefix = self
                .variables
                .get(".RECIPEPREFIX")
                .and_then(|it| it.text.chars().next())
                .unwrap_or('\t');
            if let Some((rule, command)) = rule.zip(raw.strip_prefix(prefix)) {
                let command = command.replace(&format!("\\\n{prefix}"), "\\\n");
                self.rules[rule].recipe.extend(is_active.then(|| (self.spot.clone(), command)));
                continue;
            }
            let line = plain(raw);
            let (mut word, mut rest) = first_word(line.trim_start());
            if line.trim().is_empty()
                || !rest.starts_with(['=', ':']) && self.condition(word, rest, &mut conditions)
            {
                continue;
            }
            let (mut body, mut setter, mut is_exported) = (line.trim_start(), Setter::File, false);
            while matches!(word, "export" | "override" | "private")
                && !OPERATORS.iter().any(|it| rest.starts_with(it))
                && !rest.starts_with(':')
            {
                (setter, is_exported) = (
                    if word == "override" { Setter::Override } else { setter },
                    is_exported || word == "export",
                );
                body = rest;
                (word, rest) = first_word(rest);
            }
            if word == "define" && !OPERATORS.iter().any(|it| rest.starts_with(it)) {
                let (text, (name, operator, _)) = (
                    definition(&mut lines),
                    split_assignment(rest).unwrap_or((rest.trim(), "=", "")),
                );
                if is_active {
                    let name = self.expand(name);
                    self.assign(&name, operator, &text, setter, false);
                    self.exported.extend(is_exported.then_some(name));
                }
            } else if is_active {
                rule = self.statement(body, raw, (setter, is_exported));
            }
        }
    }

    /// Gives the rule that it starts, if any.
    fn statement(
        &mut self,
        line: &str,
        raw: &str,
        (setter, is_exported): (Setter, bool),
    ) -> Option<usize> {
        let (word, rest) = first_word(line);
        if let Some(name) = self.assignment(line, setter, false) {
            self.exported.extend(is_exported.then_some(name));
        } else if is_exported {
            let names = self.expand(line);
            self.exports_all |= line.trim().is_empty();
            self.exported.extend(names.split_whitespace().map(str::to_owned));
        } else if matches!(word, "include" | "-include" | "sinclude") && !rest.starts_with(':') {
            for name in self.expand(rest).split_whitespace() {
                let names = if name.contains(['*', '?', '[']) {
                    expand(self.reader, &self.reader.call.folder, name)
                } else {
                    vec![name.to_owned()]
                };
                names.iter().for_each(|name| self.include(name));
            }
        } else if word == "undefine" {
            let name = self.expand(rest);
            self.variables.remove(name.trim());
        } else if word == "load" && !line.contains(':') {
            self.unknown();
        } else if !matches!(word, "vpath" | "unexport") {
            return self.rule(line, raw);
        }
        None
    }

    /// Tells whether the line is part of a condition.
    fn condition(&mut self, word: &str, rest: &str, conditions: &mut Vec<Condition>) -> bool {
        match word {
            "endif" => _ = conditions.pop(),
            "else" => {
                let Some(Condition { is_spent, .. }) = conditions.pop() else { return true };
                let (word, rest) = first_word(rest);
                let is_active = !is_spent && (word.is_empty() || self.holds(word, rest));
                conditions.push(Condition { is_active, is_spent: is_spent || is_active });
            }
            "ifeq" | "ifneq" | "ifdef" | "ifndef" => {
                let is_reached = conditions.last().is_none_or(|it| it.is_active);
                let is_active = is_reached && self.holds(word, rest);
                conditions.push(Condition { is_active, is_spent: is_active || !is_reached });
            }
            _ => return false,
        }
        true
    }

    fn holds(&mut self, test: &str, rest: &str) -> bool {
        let rest = rest.trim();
        let (a, b) = if test.ends_with("def") {
            let name = self.expand(rest);
            (
                self.definition(name.trim()).map(|it| it.text.to_string()).unwrap_or_default(),
                String::new(),
            )
        } else if let Some(inside) = rest.strip_prefix('(').and_then(|it| it.strip_suffix(')')) {
            let (a, b) = inside.split_at(find_outside(inside, b",").unwrap_or(inside.len()));
            (self.expand(a.trim_end()), self.expand(b.get(1..).unwrap_or_default().trim_start()))
        } else {
            let mut quoted = rest.split(['"', '\'']).skip(1).step_by(2);
            (
                self.expand(quoted.next().unwrap_or_default()),
                self.expand(quoted.next().unwrap_or_default()),
            )
        };
        let is_empty = |text: &str| text.chars().all(|c| c == GAP);
        let surely_differ = b.is_empty() && !is_empty(&a) || a.is_empty() && !is_empty(&b);
        let is_unknown = (a.contains(GAP) || b.contains(GAP)) && !surely_differ;
        if is_unknown { self.choose() } else { (a == b) == matches!(test, "ifeq" | "ifndef") }
    }

    /// Gives the variable's name, if `line` is an assignment.
    pub(super) fn assignment(
        &mut self,
        line: &str,
        setter: Setter,
        is_local: bool,
    ) -> Option<String> {
        let (name, operator, value) = split_assignment(line)?;
        let name = self.expand(name).trim().to_owned();
        self.assign(&name, operator, value, setter, is_local);
        Some(name)
    }

    fn assign(&mut self, name: &str, operator: &str, value: &str, setter: Setter, is_local: bool) {
        if name != "MAKEFILE_LIST" && self.spot.file.has_root() {
            self.reader.share(&self.spot.file);
        }
        let old = self.definition(name);
        let (text, is_recursive) = match (operator, &old) {
            (_, Some(old)) if old.setter > setter => return,
            // The environment may have it after all.
            ("?=", Some(old))
                if old.setter != Setter::Environment
                    || !self.is_doubtful(name)
                    || !self.choose() =>
            {
                return;
            }
            ("+=", Some(old)) => {
                let value = if old.is_recursive { value.to_owned() } else { self.expand(value) };
                (
                    if old.text.is_empty() { value } else { format!("{} {value}", old.text) },
                    old.is_recursive,
                )
            }
            ("=" | "?=" | "+=", _) => (value.to_owned(), true),
            ("!=", _) => (self.function("shell", value).unwrap_or_default(), false),
            _ => (self.expand(value), false),
        };
        self.reader.spend(text.len() / 16);
        let definition = Definition { text: text.into(), is_recursive, setter };
        if is_local {
            self.locals.push((name.to_owned(), definition));
        } else {
            self.variables.insert(name.to_owned(), definition);
        }
    }

    /// Whether only a file that has not been read could have set `name`.
    fn is_doubtful(&self, name: &str) -> bool {
        self.reader.scene.variable(name) == Variable::Unset
    }

    fn rule(&mut self, line: &str, raw: &str) -> Option<usize> {
        let (head, command) = find_outside(line, b";")
            .map_or((line, None), |at| (&line[..at], Some(&line[at + 1..])));
        if let Some((targets, rest)) =
            find_outside(head, b":").map(|at| (&line[..at], line[at..].trim_start_matches(':')))
            && split_assignment(&rest[..find_outside(rest, b";").unwrap_or(rest.len())]).is_some()
        {
            let targets = self.expand(targets);
            self.specific.extend(
                targets
                    .split_whitespace()
                    .map(|target| (target.to_owned(), rest.trim_start().to_owned())),
            );
            return None;
        }
        let expanded = self.expand(head);
        let Some((targets, rest)) = expanded.split_once(':') else {
            // What a command prints here is read as more of the makefile.
            if expanded.contains(GAP) && !head.trim_start().starts_with("$(shell") {
                self.unknown();
            }
            return None;
        };
        let (rest, is_double) = rest.strip_prefix(':').map_or((rest, false), |rest| (rest, true));
        // A comment sign in a recipe is the shell's.
        let command = command.map(|own| find_outside(raw, b";").map_or(own, |at| &raw[at + 1..]));
        let (rest, command) =
            rest.split_once(';').map_or((rest, command), |(rest, command)| (rest, Some(command)));
        let (pattern, rest) = rest
            .split_once(':')
            .map_or((None, rest), |(pattern, rest)| (Some(pattern.trim().to_owned()), rest));
        let (ordinary, ordering) = rest.split_once('|').unwrap_or((rest, ""));
        let mut rule = Rule {
            targets: self.names(targets.trim_end_matches('&')),
            prerequisites: self.names(ordinary),
            pattern,
            is_double,
            ..Rule::default()
        };
        rule.ordinary = rule.prerequisites.len();
        rule.prerequisites.extend(self.names(ordering));
        rule.recipe.extend(command.map(|command| (self.spot.clone(), command.to_owned())));
        self.add_rule(rule)
    }

    fn names(&mut self, text: &str) -> Vec<String> {
        // A second expansion needs its references whole.
        if text.contains('$') && self.by_target.contains_key(".SECONDEXPANSION") {
            return vec![text.to_owned()];
        }
        let mut names = Vec::new();
        for name in text
            .split_whitespace()
            .map(|it| it.strip_prefix("./").filter(|it| !it.is_empty()).unwrap_or(it))
        {
            let found = if name.contains(['*', '?', '[']) {
                expand(self.reader, &self.reader.call.folder, name)
            } else {
                Vec::new()
            };
            names.extend(if found.is_empty() { vec![name.to_owned()] } else { found });
        }
        names
    }

    fn add_rule(&mut self, mut rule: Rule) -> Option<usize> {
        // `.c.o:` is an old way to write `%.o: %.c`.
        if let ([target], []) = (&rule.targets[..], &rule.prerequisites[..])
            && let ["", from, to] = Vec::from_iter(target.split('.'))[..]
            && !target.contains('/')
        {
            (rule.prerequisites, rule.ordinary) = (vec![format!("%.{from}")], 1);
            rule.targets = vec![format!("%.{to}"), target.clone()];
        }
        let position = self.rules.len();
        self.implicit
            .extend(rule.targets.iter().any(|it| it.contains(['%', GAP])).then_some(position));
        for target in rule.targets.iter().filter(|target| !target.contains('%')) {
            self.by_target.entry(target.clone()).or_default().push(position);
            if self.variables.get(".DEFAULT_GOAL").is_none_or(|it| it.text.is_empty())
                && (!target.starts_with('.') || target.contains('/'))
            {
                self.set_plain(".DEFAULT_GOAL", target);
            }
        }
        self.rules.push(rule);
        Some(position)
    }
}

/// The lines up to the `endef` that ends a `define`.
fn definition<'t>(lines: &mut impl Iterator<Item = (u32, &'t str)>) -> String {
    let mut depth = 1;
    let is_inside = |line: &&str| {
        depth += match first_word(line.trim_start_matches(' ')).0.trim_end_matches('#') {
            "define" => 1,
            "endef" => -1,
            _ => 0,
        };
        depth > 0
    };
    Vec::from_iter(lines.map(|(_, line)| line).take_while(is_inside)).join("\n")
}
