//! The commands that code in another language amounts to.
//!
//! tree-sitter parses it, and [`grammar`] says what each kind of node is. [`walk`] goes through the tree once,
//! in the order of the text, and gives each expression a [`value`] as far as constants tell. [`calls`] writes
//! each declared call as the command that does the same. Every branch counts as taken.

mod calls;
mod grammar;
mod strings;
mod value;
mod walk;

use std::ops::ControlFlow;

use execgate_runtime::{
    Flaw,
    disk::{Foreign, Language, Meaning, Place, Recipe},
};
use foldhash::{HashMap, HashSet};
use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

use value::Value;

/// Longer code is not parsed.
const MAX_LEN: usize = 2 << 20;
const MAX_DEPTH: usize = 200;
/// The work for each byte, in bytes copied or nodes visited, and the least that any code gets.
const WORK_PER_BYTE: usize = 64;
const BASE_WORK: usize = 1 << 20;

/// One walk through some code.
struct Reader<'a> {
    code: &'a Foreign<'a>,
    meanings: HashMap<String, Meaning>,
    variables: HashMap<String, Value>,
    /// What the functions under way have hidden, innermost last.
    hidden: Vec<(String, Option<Value>)>,
    /// The modules whose names can be used bare.
    opened: Vec<String>,
    /// The function that is being defined.
    function: Option<String>,
    /// Where the code has changed to, from the command's own folder.
    folder: Option<String>,
    files_read: HashSet<String>,
    recipes: Vec<Recipe>,
    /// Set while code in a string is read.
    outer_line: Option<u32>,
    depth: usize,
    work_left: usize,
}

pub(crate) fn read(code: &Foreign<'_>) -> Vec<Recipe> {
    if !may_act(code) {
        return Vec::new();
    }
    let mut reader = Reader {
        code,
        meanings: code.meanings.iter().map(|&(name, meaning)| (name.to_owned(), meaning)).collect(),
        variables: HashMap::default(),
        hidden: Vec::new(),
        opened: Vec::new(),
        function: None,
        folder: None,
        files_read: HashSet::default(),
        recipes: Vec::new(),
        outer_line: None,
        depth: 0,
        work_left: BASE_WORK + WORK_PER_BYTE * code.text.len(),
    };
    let result = reader.program(code.text);
    if code.prints_result {
        reader.show(&result, 1, "");
    }
    if reader.work_left == 0 {
        reader.push(1, "", Err(Flaw::TooComplex));
    }
    reader.recipes
}

/// Most code has no word that a declared name ends in, and need not be parsed.
fn may_act(code: &Foreign<'_>) -> bool {
    let is_name_char = |c: char| {
        c.is_ascii_alphanumeric() || c == '_' || c == '$' && code.language == Language::JavaScript
    };
    let acting = code.meanings.iter().filter(|(_, meaning)| meaning.acts());
    let names = HashSet::<&str>::from_iter(
        acting.filter_map(|(name, _)| name.split(|c| !is_name_char(c)).rfind(|it| !it.is_empty())),
    );
    let has_own_syntax = !matches!(code.language, Language::Python | Language::JavaScript)
        && (code.text.contains(['`', '|', '>'])
            || ["%x", "qx", "getline"].iter().any(|it| code.text.contains(it)));
    has_own_syntax || code.text.split(|c| !is_name_char(c)).any(|word| names.contains(word))
}

impl Reader<'_> {
    /// Gives the value of its last expression.
    fn program(&mut self, text: &str) -> Value {
        match self.parse(text) {
            Some(tree) => self.value_of(tree.root_node(), text),
            None => {
                self.work_left = 0;
                Value::default()
            }
        }
    }

    fn parse(&mut self, text: &str) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&grammar::language(self.code, text)).ok()?;
        (text.len() <= MAX_LEN && self.spend(text.len())).then_some(())?;
        // Recovering from errors can take long. The parser reports after every hundred steps.
        let mut reports_left = 100 + text.len() / 8;
        let mut progress = |_: &ParseState| {
            reports_left = reports_left.saturating_sub(1);
            if reports_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
        parser.parse_with_options(
            &mut read,
            None,
            Some(ParseOptions::new().progress_callback(&mut progress)),
        )
    }

    fn spend(&mut self, work: usize) -> bool {
        self.work_left = self.work_left.saturating_sub(work);
        self.work_left > 0
    }

    fn push(&mut self, line: u32, name: &str, script: Result<String, Flaw>) {
        self.spend(script.as_ref().map_or(0, String::len));
        let (file, line) = (self.code.file.map(Into::into), self.outer_line.unwrap_or(line));
        self.recipes.push(Recipe { file, line, name: name.to_owned(), script, place: Place::Same });
    }
}
