//! A whole hook call, beside rippy's and an empty process.
//!
//! `EXECGATE_BINARY` and `EXECGATE_RIPPY` are the two programs. Both get a scratch home.

#![expect(clippy::expect_used, reason = "a benchmark cannot go on without its workload")]

use std::{
    env,
    ffi::OsStr,
    fs::{self, File},
    process::{Command, Stdio},
};

use execgate_benches::{Bench, Target, commands};

fn main() {
    let [Some(execgate), Some(rippy)] = ["EXECGATE_BINARY", "EXECGATE_RIPPY"].map(env::var_os)
    else {
        return eprintln!("set EXECGATE_BINARY and EXECGATE_RIPPY to time the hook");
    };
    let home = tempfile::tempdir().expect("a scratch folder");
    let workspace = home.path().join("project");
    fs::create_dir(&workspace).expect("a writable folder");
    let commands = commands();
    let write = |(number, command): (usize, &str)| {
        let payload = serde_json::json!({
            "session_id": "one",
            "cwd": workspace,
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "tool_input": { "command": command },
        });
        let file = home.path().join(number.to_string());
        fs::write(&file, payload.to_string()).map(|()| file).expect("a writable folder")
    };
    let payloads = Vec::from_iter(
        commands
            .iter()
            .map(String::as_str)
            .step_by(commands.len().div_ceil(40))
            .enumerate()
            .map(write),
    );
    let run = |program: &OsStr, args: &str, input: Stdio| {
        let mut command = Command::new(program);
        command.args(args.split_whitespace()).env_clear().env("HOME", home.path());
        command.env("CLAUDE_PROJECT_DIR", &workspace).current_dir(&workspace);
        command
            .stdin(input)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .expect("a program that starts")
    };
    assert!(run(&execgate, "keygen -o ../team", Stdio::null()).success());
    assert!(
        run(&execgate, "compile std/standard -o ../policy.egp --sign ../team.key", Stdio::null())
            .success()
    );

    let mut bench = Bench::default();
    for (name, program, args) in [
        ("empty", "/bin/true".as_ref(), ""),
        ("rippy", &*rippy, "--mode claude"),
        ("hook/signed", &*execgate, "hook claude --policy ../policy.egp --key ../team.pub"),
        ("hook/built-in", &*execgate, "hook claude"),
    ] {
        bench.time(name, payloads.len(), || {
            for payload in &payloads {
                let status = run(program, args, File::open(payload).expect("a payload").into());
                assert!(status.success() || name == "rippy");
            }
        });
    }
    let scripts = r#"{"scripts": {"pretest": "npm run build", "build": "tsc -p .", "test": "eslint . && jest $ARGS"}}"#;
    fs::write(workspace.join("package.json"), scripts).expect("a writable folder");
    for (name, command) in [("hook/no task", "cargo test"), ("hook/task", "npm test")] {
        let payload = write((payloads.len(), command));
        bench.time(name, 1, || {
            assert!(
                run(&execgate, "hook claude", File::open(&payload).expect("a payload").into())
                    .success()
            );
        });
    }
    bench.compare("hook/no task", "hook/task", Target::AtLeast(0.85));
    bench.compare("rippy", "hook/signed", Target::AtLeast(2.5));
    bench.compare("rippy", "hook/built-in", Target::None);
    bench.compare("rippy", "empty", Target::None);
}
