//! The grammar of a justfile.

use crate::tasks::MAX_DEPTH;

pub(super) enum Item {
    Assignment {
        name: String,
        value: Expression,
        is_exported: bool,
    },
    Setting(String, String),
    Alias(String, String),
    Import(String),
    /// With its path, if it gives one.
    Module(String, Option<String>),
    Recipe(Recipe),
    Unknown,
}

#[derive(Default)]
pub(super) struct Recipe {
    pub name: String,
    pub line: u32,
    /// Each with its arguments, joined by spaces.
    attributes: Vec<(String, String)>,
    pub parameters: Vec<Parameter>,
    /// The recipes that it depends on, with their arguments.
    pub before: Vec<(String, Vec<Expression>)>,
    pub after: Vec<(String, Vec<Expression>)>,
    /// Each with its number, and without the common indentation.
    pub body: Vec<(u32, String)>,
}

impl Recipe {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| &**value)
    }
}

pub(super) struct Parameter {
    pub name: String,
    pub default: Option<Expression>,
    pub is_variadic: bool,
    pub is_exported: bool,
}

pub(super) enum Expression {
    Text(String),
    Name(String),
    /// Backticks are a call of `shell`.
    Call(String, Vec<Expression>),
    Joined(Vec<Expression>),
    /// `is_equal` is `None` for any test but `==` and `!=`.
    Choice {
        test: Vec<Expression>,
        is_equal: Option<bool>,
        branches: Vec<Expression>,
    },
}

/// Each item with its line.
pub(super) fn parse(text: &str) -> Vec<(u32, Item)> {
    let (mut parser, mut items, mut attributes) =
        (Parser { rest: text, line: 1, depth: 0 }, Vec::new(), Vec::new());
    while !parser.rest.is_empty() {
        let line = parser.line;
        let is_done = if parser.is_at_end() {
            Some(())
        } else if parser.take("[") {
            parser.attributes(&mut attributes)
        } else {
            parser.item(std::mem::take(&mut attributes)).map(|item| items.push((line, item)))
        };
        if is_done.is_none() {
            items.push((line, Item::Unknown));
        }
        parser.end_line();
        if let Some((own, Item::Recipe(recipe))) = items.last_mut().filter(|(own, _)| *own == line)
        {
            (recipe.line, recipe.body) = (*own, parser.body());
        }
    }
    items
}

pub(super) fn expression(text: &str) -> Option<Expression> {
    Parser { rest: text, line: 1, depth: 1 }.expression()
}

struct Parser<'a> {
    rest: &'a str,
    line: u32,
    /// Inside brackets, an expression goes on past the end of a line.
    depth: usize,
}

impl<'a> Parser<'a> {
    fn advance(&mut self, len: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(len);
        (self.rest, self.line) = (rest, self.line + taken.matches('\n').count() as u32);
        taken
    }

    fn blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t']);
            match self.rest.as_bytes() {
                [b'\\', b'\n', ..] => _ = self.advance(2),
                [b'\n' | b'#', ..] if self.depth > 0 => self.end_line(),
                _ => return,
            }
        }
    }

    fn end_line(&mut self) {
        self.advance(self.rest.find('\n').map_or(self.rest.len(), |at| at + 1));
    }

    fn is_at_end(&mut self) -> bool {
        self.blanks();
        self.rest.is_empty() || self.rest.starts_with(['\n', '#'])
    }

    fn take(&mut self, token: &str) -> bool {
        self.blanks();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn name(&mut self) -> Option<String> {
        self.blanks();
        let mut len = 0;
        loop {
            len += self.rest[len..]
                .bytes()
                .take_while(|it| it.is_ascii_alphanumeric() || b"_-".contains(it))
                .count();
            if !self.rest[len..].starts_with("::") {
                return (len > 0).then(|| self.advance(len).to_owned());
            }
            len += 2;
        }
    }

    /// With the quote that it is in.
    fn string(&mut self) -> Option<(char, String)> {
        self.blanks();
        let start = self.rest.strip_prefix(['x', 'f']).unwrap_or(self.rest);
        let quote = start.chars().next().filter(|c| matches!(c, '"' | '\'' | '`'))?;
        let end = Some(quote.to_string().repeat(3))
            .filter(|it| start.starts_with(it))
            .unwrap_or(quote.to_string());
        self.advance(self.rest.len() - start.len() + end.len());
        let mut text = String::new();
        while !self.rest.starts_with(&end) {
            let next = self.next_char()?;
            text.push(match (next, quote) {
                ('\\', '"') => self.next_char().map(|it| match it {
                    'n' => '\n',
                    't' => '\t',
                    other => other,
                })?,
                _ => next,
            });
        }
        self.advance(end.len());
        Some((quote, text))
    }

    fn next_char(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|next| _ = self.advance(next.len_utf8()))
    }

    fn nested<T>(&mut self, end: &str, inside: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let found =
            (self.depth <= MAX_DEPTH).then(|| inside(self)).flatten().filter(|_| self.take(end));
        self.depth -= 1;
        found
    }

    /// Up to a closing bracket, with or without commas.
    fn list(&mut self) -> Option<Vec<Expression>> {
        let mut all = Vec::new();
        while !self.is_at_end() && !self.rest.starts_with([')', ']']) {
            all.push(self.expression()?);
            self.take(",");
        }
        Some(all)
    }

    fn term(&mut self) -> Option<Expression> {
        if let Some((quote, text)) = self.string() {
            let text = Expression::Text(text);
            return Some(if quote == '`' {
                Expression::Call("shell".to_owned(), vec![text])
            } else {
                text
            });
        } else if self.take("(") {
            return self.nested(")", Self::expression);
        } else if self.take("[") {
            return Some(Expression::Call(String::new(), self.nested("]", Self::list)?));
        }
        let name = self.name()?;
        match self.rest.strip_prefix('(') {
            _ if name == "if" => self.nested("}", Self::choice),
            Some(rest) => {
                self.rest = rest;
                Some(Expression::Call(name, self.nested(")", Self::list)?))
            }
            None => Some(Expression::Name(name)),
        }
    }

    /// From after `if` to before the last `}`.
    fn choice(&mut self) -> Option<Expression> {
        let mut test = vec![self.expression()?];
        let operator = ["==", "!=", "=~", "!~"].into_iter().find(|it| self.take(it));
        test.extend(operator.and_then(|_| self.expression()));
        let first = self.take("{").then(|| self.nested("}", Self::expression))??;
        self.take("else").then_some(())?;
        let second = if self.take("if") {
            self.nested("", Self::choice)
        } else {
            self.take("{").then(|| self.expression())?
        }?;
        let is_equal = operator.filter(|it| it.ends_with('=')).map(|it| it == "==");
        Some(Expression::Choice { test, is_equal, branches: vec![first, second] })
    }

    fn expression(&mut self) -> Option<Expression> {
        let slash = || Expression::Text("/".to_owned());
        let (mut parts, mut is_known) = (Vec::from_iter(self.take("/").then(slash)), true);
        loop {
            parts.push(self.term()?);
            match ["++", "+", "/", "&&", "||"].into_iter().find(|it| self.take(it)) {
                Some("/") => parts.push(slash()),
                Some(operator) => is_known &= operator == "+",
                None if is_known => return Some(Expression::Joined(parts)),
                None => return Some(Expression::Call(String::new(), parts)),
            }
        }
    }

    fn attributes(&mut self, all: &mut Vec<(String, String)>) -> Option<()> {
        loop {
            let (name, mut values) = (self.name()?, Vec::new());
            let is_open = self.take("(");
            while !self.is_at_end()
                && !self.rest.starts_with([if is_open { ')' } else { ',' }, ']'])
            {
                match self.string() {
                    Some((_, text)) => values.push(text),
                    None => _ = self.next_char(),
                }
            }
            all.push((name, values.join(" ")));
            self.take(")");
            if !self.take(",") {
                return Some(());
            }
        }
    }

    fn item(&mut self, attributes: Vec<(String, String)>) -> Option<Item> {
        self.take("@");
        let (first, after_first) = (self.name()?, (self.rest, self.line));
        if self.take(":=") {
            return Some(Item::Assignment {
                name: first,
                value: self.expression()?,
                is_exported: false,
            });
        }
        let keyword = self.keyword(&first);
        if keyword.is_some() {
            return keyword;
        }
        (self.rest, self.line) = after_first;
        let mut recipe = Recipe { name: first, attributes, ..Recipe::default() };
        while !self.take(":") {
            let is_variadic = self.take("+") || self.take("*");
            let (is_exported, name) = (self.take("$"), self.name()?);
            let default = if self.take("=") { Some(self.term()?) } else { None };
            recipe.parameters.push(Parameter { name, default, is_variadic, is_exported });
        }
        let mut is_after = false;
        while !self.is_at_end() {
            is_after |= self.take("&&");
            let dependency = match self.take("(") {
                true => self.nested(")", |parser| Some((parser.name()?, parser.list()?)))?,
                false => (self.name()?, Vec::new()),
            };
            if is_after { &mut recipe.after } else { &mut recipe.before }.push(dependency);
        }
        Some(Item::Recipe(recipe))
    }

    /// `None` if the word is only a recipe's name.
    fn keyword(&mut self, word: &str) -> Option<Item> {
        self.take("?");
        if word == "import" {
            return Some(Item::Import(self.string()?.1));
        }
        let (name, is_assigned) = (self.name()?, self.take(":="));
        let item = match word {
            "export" | "eager" if is_assigned => {
                return Some(Item::Assignment {
                    name,
                    value: self.expression()?,
                    is_exported: word == "export",
                });
            }
            "alias" if is_assigned => Item::Alias(name, self.name()?),
            "set" if is_assigned => {
                return Some(Item::Setting(
                    name,
                    self.string().map(|it| it.1).or_else(|| self.name()).unwrap_or_default(),
                ));
            }
            "set" | "unexport" => {
                Item::Setting(if word == "set" { name } else { String::new() }, String::new())
            }
            "mod" => Item::Module(name, self.string().map(|it| it.1)),
            _ => return None,
        };
        self.is_at_end().then_some(item)
    }

    fn body(&mut self) -> Vec<(u32, String)> {
        let (mut lines, mut indent) = (Vec::new(), None);
        while self.rest.starts_with([' ', '\t', '\n']) {
            let text = self.rest.lines().next().unwrap_or_default();
            if !text.trim().is_empty() {
                let indent = *indent.get_or_insert(&text[..text.len() - text.trim_start().len()]);
                lines.push((self.line, text.strip_prefix(indent).unwrap_or(text).to_owned()));
            }
            self.end_line();
        }
        lines
    }
}
