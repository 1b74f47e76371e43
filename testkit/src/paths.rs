//! Random path rules, and the specification of matching them: a list, scanned. It shares no code with
//! the runtime. Its folders are those of [`crate::context`].

use execgate_runtime::Decision;

use crate::Dice;

const HOME: [&str; 2] = ["home", "me"];
const WORKSPACE: [&str; 3] = ["home", "me", "ws"];

/// `show` reads its operands and `put` writes them. Both are allowed, and so is `cd`.
pub const DECLARATIONS: &str = r#"
program("show", operands = "read")
program("put", operands = "write")
program("cd", operands = "text")
prefix_rule([["show", "put", "cd"]])
"#;

/// A `path_rule`.
#[derive(Clone, Debug)]
pub struct PathRule {
    paths: Vec<String>,
    unless: Vec<String>,
    /// `None` for every access.
    writes: Option<bool>,
    decision: Decision,
}

fn pattern(dice: &mut Dice) -> String {
    let names = dice
        .several(1, 3, |dice| dice.pick(&["a", "**", "b", "*", "x.k", "*.k", ".e", ".*", "ws"]));
    [dice.pick(&["", "", "~/", "/", "/**/"]), &names.join("/")].concat()
}

impl PathRule {
    /// A random rule.
    pub fn new(dice: &mut Dice) -> Self {
        let decision = dice.pick(&[Decision::Prompt, Decision::Allow, Decision::Forbidden]);
        let writes = if decision.restricts() {
            dice.pick(&[None, Some(true), Some(false)])
        } else {
            Some(true)
        };
        Self {
            paths: dice.several(1, 2, pattern),
            unless: dice.several(0, 1, pattern),
            writes,
            decision,
        }
    }

    /// The rule as a line of Starlark.
    pub fn source(&self) -> String {
        let access = self
            .writes
            .map_or("", |writes| if writes { "access = 'write', " } else { "access = 'read', " });
        format!(
            "path_rule({:?}, {access}decision = '{}', unless = {:?})\n",
            self.paths, self.decision, self.unless
        )
    }

    fn applies(&self, path: &[&str], writes: bool) -> bool {
        let restricts = self.decision.restricts();
        // Whatever makes a decision stricter ignores case.
        let folded = Vec::from_iter(path.iter().map(|name| name.to_lowercase()));
        let folded = Vec::from_iter(folded.iter().map(String::as_str));
        let (for_paths, for_exceptions) =
            if restricts { (&folded[..], path) } else { (path, &folded[..]) };
        self.writes.is_none_or(|own| own == writes)
            && self.paths.iter().any(|pattern| covers(pattern, for_paths, restricts))
            && !self.unless.iter().any(|pattern| covers(pattern, for_exceptions, true))
    }
}

/// With `and_inside`, a pattern that ends in a plain name covers what is inside that too.
fn covers(pattern: &str, path: &[&str], and_inside: bool) -> bool {
    let (start, rest): (&[&str], _) =
        match pattern.split_at(pattern.find('/').map_or(0, |at| at + 1)) {
            ("/", rest) => (&[], rest),
            ("~/", rest) => (&HOME, rest),
            _ => (&WORKSPACE, pattern),
        };
    let mut names = [start, &Vec::from_iter(rest.split('/'))].concat();
    names.extend(
        (and_inside && names.last().is_some_and(|last| !last.contains('*'))).then_some("**"),
    );
    fits(&names, path)
}

fn fits(pattern: &[&str], path: &[&str]) -> bool {
    match (pattern, path) {
        ([], _) => path.is_empty(),
        (["**", rest @ ..], _) => (0..=path.len()).any(|skipped| fits(rest, &path[skipped..])),
        (_, []) => false,
        ([first, rest @ ..], [name, inside @ ..]) => {
            crate::naive::fits(&[first], name) && fits(rest, inside)
        }
    }
}

/// A command that reads or writes one file, perhaps after a `cd`.
#[derive(Clone, Debug)]
pub struct FileCommand {
    folder: Option<String>,
    file: String,
    writes: bool,
    is_redirection: bool,
}

fn path(dice: &mut Dice) -> String {
    let names =
        dice.several(1, 3, |dice| dice.pick(&["a", "b", "x.k", ".e", "..", "ws", ".", "A"]));
    [dice.pick(&["", "", "", "~/", "/"]), &names.join(dice.pick(&["/", "/", "//"]))].concat()
}

fn walk<'p>(from: &mut Vec<&'p str>, path: &'p str) {
    for (position, name) in path.split('/').enumerate() {
        match (position, name) {
            (0, "") => from.clear(),
            (0, "~") => *from = HOME.to_vec(),
            (_, "" | ".") => {}
            (_, "..") => _ = from.pop(),
            _ => from.push(name),
        }
    }
}

impl FileCommand {
    /// A random command.
    pub fn new(dice: &mut Dice) -> Self {
        let folder = dice.one_in(3).then(|| path(dice));
        Self { folder, file: path(dice), writes: dice.one_in(2), is_redirection: dice.one_in(2) }
    }

    /// The command as a script.
    pub fn script(&self) -> String {
        let start =
            self.folder.as_ref().map(|folder| format!("cd {folder} && ")).unwrap_or_default();
        let verbs = if self.is_redirection { ["show <", "show >"] } else { ["show", "put"] };
        format!("{start}{} {}", verbs[usize::from(self.writes)], self.file)
    }

    /// What `rules`, beside [`DECLARATIONS`], make of it.
    pub fn decide(&self, rules: &[PathRule]) -> Decision {
        let mut path = WORKSPACE.to_vec();
        self.folder.iter().chain([&self.file]).for_each(|step| walk(&mut path, step));
        let applying = rules.iter().filter(|rule| rule.applies(&path, self.writes));
        // Only a redirection that writes needs an allow of its own.
        let otherwise =
            if self.writes && self.is_redirection { Decision::Unmatched } else { Decision::Allow };
        applying.map(|rule| rule.decision).max().unwrap_or(otherwise)
    }
}
