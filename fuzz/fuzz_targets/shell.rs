//! The shell parser and everything after it, on any text, in each dialect.

#![no_main]

use std::sync::LazyLock;

use execgate_runtime::Policy;
use execgate_testkit::{policy, properties, scripts::quote};

static POLICY: LazyLock<Policy> = LazyLock::new(|| policy(properties::VARIED_RULES));

libfuzzer_sys::fuzz_target!(|script: &str| {
    properties::verdict_is_coherent(&POLICY, script);
    let shell = if script.len().is_multiple_of(2) { "sh" } else { "zsh" };
    properties::verdict_is_coherent(&POLICY, &format!("{shell} -c {}", quote(script)));
    // Whatever follows a forbidden command, it stays forbidden.
    assert!(
        properties::verdict_is_coherent(&POLICY, &format!("git push -f main\n{script}")).name()
            == "forbidden"
    );
});
