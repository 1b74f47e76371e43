//! Code for an interpreter: in its arguments, on its input, or in the one file that it names.

use super::{
    Lead, Origin, Purpose,
    versions::{Versions, plain_text},
};
use crate::{
    Flaw,
    disk::{Foreign, Language, Meaning},
    judge::{hearing::Hearing, matcher::Given},
    path::{self, AbsolutePath},
    step::{Dialect, Feed, Folders, Host, Stdin},
    tables::{Id, Key, OptionTraits, State},
    word::{ANY, NUMBER, Span, Value},
};

impl<'h> Hearing<'h> {
    /// For a command that `layer` has scanned.
    pub(super) fn follow_foreign(&mut self, layer: usize, lead: Lead, folders: Folders) {
        let matcher = self.matcher(layer, lead.argv, folders);
        let (language, prints_result) = (matcher.habits().language, matcher.prints_result());
        let Some(given) = matcher.given_code() else { return };
        let code = Foreign { language, text: "", file: None, prints_result, meanings: &[] };
        let feed = match given {
            Given::Options | Given::Operand(_) if !self.context.disk().parses_code() => return,
            Given::Options => {
                let parts = Vec::from_iter(
                    self.matcher(layer, lead.argv, folders).values_with(OptionTraits::CODE),
                );
                Feed::Text(self.sheet.concatenate(&parts, b"\n"))
            }
            Given::Operand(text) => Feed::Text(text),
            Given::File(file, position) => {
                self.name_script(lead, file, position, folders);
                Feed::File(file)
            }
            Given::Input if self.site.input == Stdin::Redirected => self.sheet.feed,
            Given::Input => Feed::Unknown,
        };
        match feed {
            Feed::Text(_) if !self.context.disk().parses_code() => {}
            Feed::File(_) if !self.may_find_files() => {}
            Feed::Text(text) => {
                let bytes = self
                    .sheet
                    .bytes(text.text)
                    .iter()
                    .map(|&it| if it == NUMBER { b'0' } else { it });
                let versions = Versions { texts: vec![bytes.collect()], ..Versions::default() };
                self.foreign_code(code, None, &versions, lead, folders);
            }
            Feed::File(file) => self.foreign_file(code, file, lead, folders),
            Feed::Output(words) if self.history().downloads(words) => {
                self.unreadable(Flaw::Downloaded)
            }
            Feed::Output(_) | Feed::Unknown => {}
        }
    }

    /// `python manage.py flush` meets the restrictions for `manage.py flush`.
    fn name_script(&mut self, lead: Lead, file: Value, position: Option<usize>, folders: Folders) {
        let name = Key::new(path::basename(self.sheet.bytes(file.text)));
        let is_known =
            self.layers.iter().any(|it| it.tables.find(it.tables.root.programs, &name).is_some());
        if let Some(position) = position.filter(|_| is_known && file.is_literal()) {
            let (origin, check) = self.origin_for(lead, &[ANY], Purpose::Restrictions);
            if check.is_ok() {
                let origin = Origin { is_lead: true, is_opaque: true, ..origin };
                let words: Span<Value> = lead.argv.skip(position);
                self.launch_found(
                    origin,
                    b"\"$0\" \"$@\"",
                    (Host::New(Dialect::Bash), words),
                    folders,
                );
            }
        }
    }

    fn foreign_file(&mut self, code: Foreign<'_>, file: Value, lead: Lead, folders: Folders) {
        let Some(name) = self.sheet.word(file).known().map(<[u8]>::to_vec) else { return };
        for folder in
            if path::is_absolute(&name) { vec![Vec::new()] } else { self.each_folder(folders) }
        {
            let Some(real) = self.history().real(&folder, &name) else { continue };
            let mut versions = self.history().versions(&real);
            if versions.is_missing() && self.record.codes.has_fetched {
                (versions.flaw, versions.is_written) = (Some(Flaw::Downloaded), true);
            }
            if !versions.is_missing() && !self.is_restricted(&real, false) {
                self.foreign_code(code, Some(real), &versions, lead, folders);
            }
        }
    }

    fn foreign_code(
        &mut self,
        code: Foreign<'_>,
        file: Option<AbsolutePath>,
        versions: &Versions,
        lead: Lead,
        folders: Folders,
    ) {
        let (origin, check) =
            self.origin_for(lead, file.as_deref().unwrap_or_default(), Purpose::Certainties);
        let origin = Origin { file, is_settled: versions.is_written.then_some(false), ..origin };
        let is_grave =
            |flaw: &Flaw| matches!(flaw, Flaw::Downloaded | Flaw::TooLong | Flaw::TooComplex);
        if let Some(flaw) = check.err().or(versions.flaw.filter(is_grave)) {
            return self.cannot_read(origin, flaw);
        }
        let texts = &versions.texts[versions.superseded..];
        for (file, bytes) in
            origin.file.iter().flat_map(|file| texts.iter().map(move |it| (file, it)))
        {
            self.note_read(file, bytes, versions.is_written);
        }
        if !self.context.disk().parses_code() {
            return;
        }
        let (meanings, native) =
            (self.meanings(code.language), origin.file.as_deref().map(path::to_native));
        for bytes in texts {
            // A name of its own keeps the code valid.
            let text = plain_text(bytes, "_");
            let code =
                Foreign { text: &text, file: native.as_deref(), meanings: &meanings, ..code };
            for recipe in self.inquiry().survey().calls(&code) {
                self.launch_recipe(&origin, recipe, lead, folders);
            }
        }
    }

    /// What all layers declare.
    fn meanings(&self, language: Language) -> Vec<(&'h str, Meaning)> {
        let mut meanings = Vec::new();
        for tables in self.layers.iter().map(|layer| &layer.tables) {
            let edges = |state: Id<State>| tables.entries(tables.get(state).edges.entries);
            for (name, set) in
                edges(tables.step(tables.root.meanings, &Key::new(language.name().as_bytes())))
            {
                let named =
                    edges(set).filter_map(|(it, _)| Meaning::from_name(str::from_utf8(it).ok()?));
                meanings.extend(
                    named.filter_map(|meaning| Some((str::from_utf8(name).ok()?, meaning))),
                );
            }
        }
        meanings
    }
}
