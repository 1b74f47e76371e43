//! The Starlark that rules are written in.

use starlark::syntax::Dialect;

pub(crate) fn dialect() -> Dialect {
    Dialect { enable_f_strings: true, enable_load_reexport: false, ..Dialect::Extended }
}
