use std::fs;

use crate::scratch::{BINARY, Run, Scratch};

/// What `check` exits with and the hook answers, which must agree.
fn decide(scratch: &Scratch, script: &str) -> &'static str {
    let (decision, answer) = match scratch.run(&["check", script]).code {
        Some(0) => ("allow", "allow"),
        Some(1) => ("forbidden", "deny"),
        Some(3) => ("prompt", "ask"),
        _ => ("unmatched", "-"),
    };
    assert_eq!(scratch.answer("claude", script), answer, "{script}");
    decision
}

#[test]
fn edited_rules_take_effect_on_the_next_call() {
    let scratch = Scratch::new();
    let (rules, cache) = ("../.config/execgate/rules", scratch.path("../.cache/execgate"));
    scratch.write("../.config/execgate/config.toml", "\u{feff}profile = 'std/git-read'\r\n");
    scratch.write(&format!("{rules}/lib/names.star"), "NAME = 'aaa'");
    scratch
        .write(&format!("{rules}/a.rules"), "load('lib/names.star', 'NAME')\nprefix_rule([NAME])");
    assert_eq!(
        ["aaa", "bbb", "git status", "ls"].map(|script| decide(&scratch, script)),
        ["allow", "unmatched", "allow", "unmatched"]
    );
    let cached = fs::read_dir(&cache).unwrap().next().unwrap().unwrap().path();
    let written = || fs::metadata(&cached).unwrap().modified().unwrap();
    let before = written();
    decide(&scratch, "aaa");
    assert_eq!(written(), before, "it was compiled again");

    let names = fs::File::options()
        .write(true)
        .open(scratch.path(&format!("{rules}/lib/names.star")))
        .unwrap();
    let time = names.metadata().unwrap().modified().unwrap();
    scratch.write(&format!("{rules}/lib/names.star"), "NAME = 'bbb'");
    names.set_modified(time).unwrap();
    assert_eq!(["aaa", "bbb"].map(|script| decide(&scratch, script)), ["unmatched", "allow"]);
    fs::write(&cached, "damaged").unwrap();
    assert_eq!(decide(&scratch, "bbb"), "allow");
    scratch.write(&format!("{rules}/b.rules"), "prefix_rule(['bbb'], 'forbidden')");
    assert_eq!(decide(&scratch, "bbb"), "forbidden");
    scratch.write(&format!("{rules}/b.rules"), "prefix_rule(");
    scratch.hook("claude", &scratch.before("claude", "git status")).fails_with(&["b.rules"]);
}

#[test]
fn a_projects_rules_only_tighten_until_trusted() {
    let scratch = Scratch::new();
    let rules = "prefix_rule(['tool'])\nprefix_rule(['ls'], 'prompt')\nvariables(harmless = ['MY_HOOK'])\nsystem_directories(['/tmp'])\nhost_executable('wc', ['/tmp/wc'])";
    scratch.write(".execgate/rules/a.rules", rules);
    let all = || {
        ["tool", "ls", "MY_HOOK=1 pwd", "/tmp/wc"].map(|script| decide(&scratch, script)).join(" ")
    };
    assert_eq!(all(), "unmatched prompt unmatched unmatched");
    assert_eq!(scratch.line("check --json ls").json()["human_only"], true);
    assert!(scratch.line("check tool").stderr.contains("execgate trust"));
    assert!(scratch.line("trust").exits(0).stdout.contains("tool (a.rules:1)"));
    assert_eq!(
        ["tool", "ls", "touch .execgate/b"].map(|script| decide(&scratch, script)),
        ["allow", "prompt", "forbidden"]
    );
    scratch.write(".execgate/b.rules", "prefix_rule(['other'])");
    assert_eq!(all(), "unmatched prompt unmatched unmatched");
    scratch.line("trust").exits(0);
    let lines =
        "{\"cmd\": \"other\"}\n{\"cmd\": \"other\", \"workspace\": \"/srv\"}\n{\"cmd\": \"other\"}";
    let answers = scratch.pipe("check --batch", lines).stdout;
    assert_eq!(
        Vec::from_iter(answers.lines().map(|line| line.starts_with("{\"decision\":\"allow"))),
        [true, false, true]
    );
    scratch.line("trust --revoke").exits(0);
    assert_eq!(decide(&scratch, "other"), "unmatched");
}

#[test]
fn the_systems_policy_cannot_be_loosened_or_rolled_back() {
    let scratch = Scratch::new();
    scratch.write("s.rules", "prefix_rule(['tool'], 'forbidden')");
    scratch.write("own.rules", "prefix_rule([['tool', 'other']])");
    scratch.write("../etc/config.toml", "policy = 'p.egp'\nkeys = ['k.pub']");
    scratch.line("keygen -o ../etc/k").exits(0);
    scratch.line("keygen -o other").exits(0);
    let release = |serial, key| {
        scratch
            .line(&format!("compile s.rules -o ../etc/p.egp --sign {key}.key --serial {serial}"))
            .exits(0)
    };
    let hook = |script, args: &[&str]| {
        scratch.write("payload", scratch.before("claude", script).to_string());
        let mut command = scratch.command(BINARY);
        command
            .env("EXECGATE_SYSTEM_DIR", scratch.home().join("etc"))
            .args(["hook", "claude"])
            .args(args);
        Run::from(command.stdin(fs::File::open(scratch.path("payload")).unwrap()).output().unwrap())
    };
    hook("ls", &[]).fails_with(&["p.egp"]);
    release(5, "../etc/k");
    assert_eq!(["tool", "ls"].map(|script| hook(script, &[]).decision()), ["deny", "-"]);
    assert_eq!(
        ["tool", "other"].map(|script| hook(script, &["--rules", "own.rules"]).decision()),
        ["deny", "allow"]
    );
    release(4, "../etc/k");
    hook("ls", &[]).fails_with(&["serial"]);
    release(9, "other");
    hook("ls", &[]).fails_with(&["key"]);
    release(6, "../etc/k");
    assert_eq!(hook("tool", &[]).decision(), "deny");
}

#[cfg(unix)]
#[test]
fn a_folder_of_rules_that_has_gone_missing_blocks() {
    for link in [
        "../.config/execgate",
        "../.config/execgate/rules",
        "../.config/execgate/config.toml",
        ".execgate",
        ".execgate/rules",
    ] {
        let scratch = Scratch::new();
        fs::create_dir_all(scratch.path(link).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(scratch.home().join("unmounted"), scratch.path(link)).unwrap();
        let name = link.trim_start_matches("../");
        scratch.line("check ls").fails_with(&[name]);
        scratch.hook("claude", &scratch.before("claude", "ls")).fails_with(&[name]);
    }
    let scratch = Scratch::new();
    let mut command = scratch.command(BINARY);
    command.env("EXECGATE_SYSTEM_DIR", scratch.home().join("unmounted")).args(["check", "ls"]);
    Run::from(command.output().unwrap()).fails_with(&["unmounted"]);
}
