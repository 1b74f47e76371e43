//! The functions that rules files can call.

use std::sync::LazyLock;

use starlark::{
    environment::{Globals, GlobalsBuilder},
    eval::{Arguments, Evaluator},
    starlark_module,
    values::{Value, none::NoneType, structs::AllocStruct},
};

use super::{
    arguments::{Declaration, GLOB, OPERAND, OPTION, REGEX},
    calls, programs, rules,
};

/// A function that rules files can call.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    /// Its name.
    pub name: &'static str,
    /// With spaces between them. Those after `*` must be named.
    pub parameters: &'static str,
    /// What it does, in a sentence.
    pub summary: &'static str,
}

pub(super) static GLOBALS: LazyLock<Globals> =
    LazyLock::new(|| GlobalsBuilder::standard().with(declarations).with(words).build());

/// Each declaration takes its arguments raw, so that one bad call does not hide the next.
macro_rules! declarations {
    ($($module:ident::$name:ident($parameters:expr): $summary:literal,)+) => {
        #[starlark_module]
        fn declarations(builder: &mut GlobalsBuilder) {
            $(fn $name<'v>(args: &Arguments<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> starlark::Result<NoneType> {
                Declaration::run(stringify!($name), $parameters, args, eval, $module::$name)
            })+
        }

        /// Every function of the rules language.
        pub const FUNCTIONS: &[Function] = &[
            $(Function { name: stringify!($name), parameters: $parameters, summary: $summary },)+
            Function { name: GLOB, parameters: "pattern", summary: "A word with `*`, `?`, `[a-z]` and `{a,b}`." },
            Function { name: REGEX, parameters: "pattern", summary: "A word that a regular expression matches whole." },
            Function { name: OPTION, parameters: "name value", summary: "An option with such a value, joined or apart." },
            Function { name: OPERAND, parameters: "", summary: "Any word that does not start with a dash." },
        ];
    };
}

declarations! {
    rules::prefix_rule(rules::PREFIX_RULE):
        "Decides the commands that start with `pattern`.",
    rules::path_rule("paths access decision unless justification * state human_only name lifts advice"):
        "Decides listing, reading or changing the files at `paths`.",
    calls::call_rule("tool decision server * arguments justification fallback human_only name lifts advice"):
        "Decides calls of an MCP server's tool, or of another named one.",
    rules::network_rule("host protocol decision justification * human_only name lifts advice"):
        "Decides connections to `host`.",
    rules::tool_rule(rules::TOOL_RULE):
        "Tells a session that a command belongs to one of its tools.",
    rules::host_executable("name paths"):
        "The paths that may stand for the program `name` in an allow.",
    rules::expect("command decision"):
        "A test of the whole policy, run at each compile.",
    rules::include("name * without"):
        "The rules of a standard pack or of a file, less those named in `without`.",
    programs::program(programs::PROGRAM):
        "Declares how a program reads its arguments.",
    programs::launcher(programs::LAUNCHER):
        "Declares a program that runs another.",
    programs::calls("language meanings"): "Declares the calls of a language that run commands, touch files or show variables.",
    calls::tool_arguments("tool roles"):
        "Declares which arguments of a named tool are files or commands.",
    programs::variables("* harmless harmless_values harmful commands secret decision justification human_only name advice"):
        "Declares which variables are harmless or harmful to set, or secret to read.",
    programs::secrets("* names plain_names tokens after placeholders"):
        "Declares what a secret looks like.",
    programs::system_directories("paths"):
        "The folders whose programs may stand for their bare names.",
    programs::tool_directories("paths"): "The folders that a project installs its own tools in.",
    programs::disposable("names"):
        "The names of build and cache folders.",
}

#[starlark_module]
fn words(builder: &mut GlobalsBuilder) {
    // Rules files cannot make structs, so these values can come from nowhere else.
    fn glob<'v>(pattern: &str, eval: &mut Evaluator<'v, '_, '_>) -> starlark::Result<Value<'v>> {
        Ok(eval.heap().alloc(AllocStruct([(GLOB, pattern)])))
    }

    fn regex<'v>(pattern: &str, eval: &mut Evaluator<'v, '_, '_>) -> starlark::Result<Value<'v>> {
        Ok(eval.heap().alloc(AllocStruct([(REGEX, pattern)])))
    }

    fn option<'v>(
        name: &str,
        value: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        if name.len() < 2 || !name.starts_with('-') || name.contains(['=', '|', ' ']) {
            let cause = anyhow::anyhow!("{name:?} is not an option; write it as \"--profile\"");
            return Err(starlark::Error::new_other(cause));
        }
        let name = eval.heap().alloc(name);
        Ok(eval.heap().alloc(AllocStruct([(OPTION, name), ("value", value)])))
    }

    fn operand<'v>(eval: &mut Evaluator<'v, '_, '_>) -> starlark::Result<Value<'v>> {
        Ok(eval.heap().alloc(AllocStruct([(OPERAND, "")])))
    }
}
