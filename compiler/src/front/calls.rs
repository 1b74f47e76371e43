//! `call_rule` and `tool_arguments`, for MCP servers' tools and other named ones.

use execgate_runtime::{
    Decision,
    build::{reading::plain_tool_name, tables::ArgumentRole},
};

use super::{
    arguments::{Declaration, Given},
    programs::settings,
    rules::{RULE_DECISIONS, add_rule, decision},
};
use crate::model::{ArgumentRoles, CallRule, Choice, Subject, Word};

pub(super) fn call_rule(call: &Declaration<'_, '_>) -> Option<()> {
    let decision = call
        .get("decision")
        .map_or(Some(Decision::Allow), |given| decision(call, given, RULE_DECISIONS));
    let servers = call.get("server").and_then(|given| names(call, given));
    let arguments = call.get("arguments").and_then(|given| {
        call.dict(given, "{\"query\": glob(\"select *\")}", |values| call.choice(values))
    });
    let subject = call.require("tool").and_then(|given| names(call, given)).map(|tools| {
        let (arguments, is_fallback) = (arguments.unwrap_or_default(), call.flag("fallback"));
        Subject::Call(Box::new(CallRule { tools, servers, arguments, is_fallback }))
    });
    add_rule(call, decision, subject)
}

pub(super) fn tool_arguments(call: &Declaration<'_, '_>) -> Option<()> {
    let tools = call.require("tool").and_then(|given| names(call, given));
    let role = |given| call.named(given, ArgumentRole::ALL, ArgumentRole::name);
    let roles = call.dict(call.require("roles")?, "{\"path\": \"read\"}", role)?;
    settings(call).argument_roles.push(ArgumentRoles { tools: tools?, roles });
    Some(())
}

/// Of tools or servers, as every host's spelling of them is filed.
fn names<'v>(call: &Declaration<'v, '_>, given: Given<'v>) -> Option<Choice> {
    call.one_or_more(given, |given| match call.word(given)? {
        Word::Literal(name) | Word::Glob(name) if name.starts_with("mcp__") => {
            let help = "give the two apart, as in call_rule(\"query\", server = \"db\")";
            call.reject(
                given,
                format!("{name:?} is one host's spelling of a server and a tool"),
                help,
            )
        }
        Word::Literal(name) if name.contains('*') => call.reject(
            given,
            format!("{name:?} matches only a literal `*`"),
            format!("write glob({name:?})"),
        ),
        Word::Literal(name) => Some(Word::Literal(plain_tool_name(&name))),
        pattern => Some(pattern),
    })
}
