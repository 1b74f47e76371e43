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
    programs, rules,
};

pub(super) static GLOBALS: LazyLock<Globals> =
    LazyLock::new(|| GlobalsBuilder::standard().with(functions).build());

/// Each function takes its arguments raw, so that one bad call does not hide the next.
#[starlark_module]
fn functions(builder: &mut GlobalsBuilder) {
    fn prefix_rule<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        Declaration::run("prefix_rule", rules::PREFIX_RULE, args, eval, rules::prefix_rule)
    }

    fn tool_rule<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        Declaration::run("tool_rule", rules::TOOL_RULE, args, eval, rules::tool_rule)
    }

    fn host_executable<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        Declaration::run("host_executable", "name paths", args, eval, rules::host_executable)
    }

    fn network_rule<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        Declaration::run(
            "network_rule",
            "host protocol decision justification * human_only",
            args,
            eval,
            rules::network_rule,
        )
    }

    fn path_rule<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        Declaration::run(
            "path_rule",
            "paths access decision unless justification * state human_only",
            args,
            eval,
            rules::path_rule,
        )
    }

    fn expect<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        Declaration::run("expect", "command decision", args, eval, rules::expect)
    }

    fn include<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        Declaration::run("include", "name", args, eval, rules::include)
    }

    fn program<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        Declaration::run("program", programs::PROGRAM, args, eval, programs::program)
    }

    fn launcher<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        Declaration::run("launcher", programs::LAUNCHER, args, eval, programs::launcher)
    }

    fn variables<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        Declaration::run(
            "variables",
            "* harmless harmless_values harmful secret decision justification human_only",
            args,
            eval,
            programs::variables,
        )
    }

    fn secrets<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        Declaration::run(
            "secrets",
            "* names plain_names tokens after placeholders",
            args,
            eval,
            programs::secrets,
        )
    }

    fn system_directories<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        Declaration::run("system_directories", "paths", args, eval, programs::system_directories)
    }

    fn disposable<'v>(
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<NoneType> {
        Declaration::run("disposable", "names", args, eval, programs::disposable)
    }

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
