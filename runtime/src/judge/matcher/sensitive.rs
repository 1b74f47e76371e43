//! The arguments that the prelude says are, or may carry, secrets.

use super::{Matcher, scan::Kind};
use crate::{
    path,
    tables::{Key, OptionTraits, Role, SyntaxTraits},
    word::Value,
};

pub(crate) enum Sensitivity {
    Secret(Value),
    /// Text that the command prints, or edits into what it prints.
    #[cfg_attr(not(feature = "session"), expect(dead_code, reason = "only masking asks which"))]
    Data(Value),
    /// The command reads a secret from its standard input.
    SecretInput,
}

impl Matcher<'_> {
    pub fn sensitive_words(&mut self, mut visit: impl FnMut(Sensitivity)) {
        let Some(program) = self.words.first() else { return };
        let name = Key::new(path::basename(program.text.of(self.text)));
        let syntax = self.tables.get(self.tables.find(self.tables.root.programs, &name)).syntax;
        if syntax.is_none() {
            return;
        }
        self.begin(syntax);
        self.scan_all();
        let scan = &self.buffers.scan;
        let (syntax, echoes) = (scan.syntax, scan.syntax.traits.has(SyntaxTraits::ECHOES));
        if syntax.traits.has(SyntaxTraits::SECRET_INPUT)
            || scan.seen.has(OptionTraits::SECRET_INPUT)
        {
            visit(Sensitivity::SecretInput);
        }
        let has_first = syntax.first_operand != Role::Undeclared
            && !scan.seen.has(OptionTraits::REPLACES_FIRST);
        let mut operands = 0;
        for argument in &scan.arguments {
            let (word, spec) = (self.words[argument.word as usize], self.tables.get(argument.spec));
            let (role, value) = match (argument.kind, argument.value) {
                (Kind::Option, Some(value)) if spec.traits.has(OptionTraits::SECRET) => {
                    (Role::Secret, value)
                }
                (Kind::Option, Some(value)) if argument.spec.is_some() => (spec.value, value),
                // `echo '-----BEGIN …'`
                (Kind::Option, _) if syntax.operands == Role::Text && word.text.len() > 3 => {
                    (Role::Text, word)
                }
                (Kind::Operand | Kind::Wild, _) if argument.word as usize >= scan.level_start => {
                    operands += 1;
                    let is_last = argument.word as usize + 1 == self.words.len()
                        && syntax.last_operand != Role::Undeclared;
                    let role = if is_last { syntax.last_operand } else { syntax.operands };
                    (if operands == 1 && has_first { syntax.first_operand } else { role }, word)
                }
                _ => continue,
            };
            match role {
                Role::Secret => visit(Sensitivity::Secret(value)),
                Role::Text if echoes => visit(Sensitivity::Data(value)),
                _ => {}
            }
        }
    }
}
