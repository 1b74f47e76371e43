//! Where evaluation puts what it finds.

#![expect(unsafe_code, reason = "Starlark hands state to functions only through its own derive")]

use std::{
    cell::{Cell, RefCell},
    sync::Arc,
};

use starlark::{any::ProvidesStaticType, codemap::FileSpan};

use crate::{
    diagnostic::Problem,
    model::{File, Location, Rules},
};

/// What the rule functions add to.
#[derive(Debug, Default, ProvidesStaticType)]
pub(super) struct Collector {
    pub rules: RefCell<Rules>,
    pub problems: RefCell<Vec<Problem>>,
    /// The `include` calls of the files being evaluated.
    pub includes: RefCell<Vec<super::names::Include>>,
    /// The text handed to the rule functions so far.
    pub bytes: Cell<usize>,
}

impl Collector {
    pub fn locate(&self, span: &FileSpan) -> Location {
        let file = self
            .rules
            .borrow()
            .files
            .iter()
            .rposition(|file| file.path == span.filename())
            .unwrap_or(0);
        let line = span.file.find_line(span.span.begin()) as u32 + 1;
        Location {
            file,
            span: span.span.begin().get() as usize..span.span.end().get() as usize,
            line,
        }
    }

    pub fn report(&self, problem: Problem) {
        self.problems.borrow_mut().push(problem);
    }

    pub fn add_file(&self, path: &str, name: &str, text: Arc<str>, is_builtin: bool) -> usize {
        let files = &mut self.rules.borrow_mut().files;
        files.push(File {
            path: path.to_owned(),
            name: name.to_owned(),
            text,
            is_builtin,
            hosts_at_end: 0,
        });
        files.len() - 1
    }
}
