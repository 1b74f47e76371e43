use crate::scratch::{BINARY, Run, Scratch, in_repository};

const RULES: &str = r#"prefix_rule(["ls"])
prefix_rule(["git", "push"], "forbidden")"#;

/// A folder with the keys `a` and `b`, and `p.egp` signed by `a`.
fn signed() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("p.rules", RULES);
    scratch.line("keygen -o a").exits(0);
    scratch.line("keygen -o b").exits(0);
    scratch.line("compile p.rules -o p.egp --sign a.key --serial 7 --expires 2999-01-31").exits(0);
    scratch
}

#[test]
fn a_signed_artifact_decides() {
    let scratch = signed();
    assert!(
        scratch
            .line("verify p.egp --key a.pub --min-serial 7")
            .exits(0)
            .stdout
            .contains("2999-01-31")
    );
    scratch.line("check --policy p.egp --key b.pub --key a.pub ls").exits(0);
    scratch.line("check --policy p.egp --unsigned -- git push").exits(1);
    scratch.line("check --policy p.egp ls").fails_with(&["--key", "--unsigned"]);
    scratch.line("check --key a.pub ls").fails_with(&["--policy"]);
    let about = scratch.line("inspect p.egp --json").exits(0).json();
    assert!(about["serial"] == 7 && about["rules"] == 2 && about["verified"] == false, "{about}");
    assert!(scratch.line("inspect p.egp --list").exits(0).stdout.contains("git push (p.rules:2)"));
}

#[test]
fn the_same_input_gives_the_same_bytes_from_any_folder() {
    let scratch = signed();
    scratch.write("elsewhere/p.rules", RULES.replace('\n', "\r\n"));
    let key = String::from_utf8(scratch.read("a.key")).unwrap();
    for (variable, option) in [("EXECGATE_SIGNING_KEY", None), ("MINE", Some("--sign=env:MINE"))] {
        let mut command = scratch.command(BINARY);
        command
            .args("compile elsewhere -o q.egp --serial 7 --expires 2999-01-31T00:00:00Z".split(' '))
            .args(option);
        Run::from(command.env(variable, key.trim()).output().unwrap()).exits(0);
        assert!(scratch.read("p.egp") == scratch.read("q.egp"));
    }
    let mut command = scratch.command(BINARY);
    command.args(["compile", "p.rules", "-o", "q.egp"]).env("EXECGATE_SIGNING_KEY", "");
    Run::from(command.output().unwrap()).fails_with(&["EXECGATE_SIGNING_KEY", "empty"]);
}

#[test]
fn a_changed_artifact_is_refused_with_its_cause() {
    let scratch = signed();
    let good = scratch.read("p.egp");
    let flipped = |at: usize| [&good[..at], &[good[at] ^ 1], &good[at + 1..]].concat();
    let cases = [
        (flipped(0), "not an execgate artifact"),
        (flipped(8), "format version"),
        (flipped(10), "signature is invalid"),
        (flipped(18), "signature is invalid"),
        (flipped(100), "signature is invalid"),
        (flipped(good.len() / 2), "corrupt"),
        (good[..good.len() - 1].to_vec(), "truncated"),
        (good[..20].to_vec(), "truncated"),
        ([&good[..], &[0]].concat(), "trailing bytes"),
        ([&good[..66], &[0; 72], &good[138..]].concat(), "unsigned"),
        (Vec::new(), "not an execgate artifact"),
    ];
    for (bytes, cause) in cases {
        scratch.write("bad.egp", bytes);
        scratch.line("verify bad.egp --key a.pub").fails_with(&["bad.egp", cause]);
        scratch.line("check --policy bad.egp --key a.pub ls").fails_with(&[cause]);
    }
    scratch.line("verify p.egp --key b.pub").fails_with(&["not trusted"]);
    scratch.line("verify p.egp --key a.key").fails_with(&["secret key"]);
    scratch.line("verify p.egp --key a.pub --min-serial 8").fails_with(&["serial 7", "8"]);
    scratch.line("check --policy p.egp --key a.pub --min-serial 8 ls").fails_with(&["serial 7"]);
    scratch.line("compile p.rules -o old.egp --sign a.key --expires 2001-02-03").exits(0);
    scratch.line("verify old.egp --key a.pub").fails_with(&["expired at 2001-02-03"]);
    scratch.line("check --policy old.egp --unsigned ls").fails_with(&["expired"]);
}

#[test]
fn nothing_is_overwritten_by_mistake() {
    let scratch = signed();
    let before = ["p.egp", "p.rules", "a.key", "a.pub"].map(|name| scratch.read(name));
    scratch.write("bad.rules", "prefix_rule([])");
    scratch.line("compile p.rules bad.rules -o p.egp").fails_with(&["bad.rules:1"]);
    scratch.line("compile p.rules -o p.rules").fails_with(&["overwritten"]);
    scratch.line("compile p.rules -o a.key").fails_with(&["overwritten"]);
    scratch.line("keygen -o a").fails_with(&["a.key"]);
    assert!(before == ["p.egp", "p.rules", "a.key", "a.pub"].map(|name| scratch.read(name)));
    scratch.write("c.pub", "mine");
    scratch.line("keygen -o c").fails_with(&["c.pub"]);
    assert!(!scratch.path("c.key").exists() && scratch.read("c.pub") == b"mine");
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&scratch.path("a.key").metadata().unwrap()) & 0o077,
        0
    );
}

#[test]
fn stacked_artifacts_cannot_loosen_each_other() {
    let scratch = signed();
    scratch.write(
        "loose.rules",
        "prefix_rule([\"git\"])\nprogram(\"git\", options = {\"--x\": \"text harmless\"})\n",
    );
    scratch.line("compile loose.rules -o loose.egp").exits(0);
    let check = |script| {
        scratch.run(&["check", "--policy", "loose.egp", "--policy", "p.egp", "--unsigned", script])
    };
    check("git status && ls").exits(0);
    check("git --x push").exits(1);
}

/// The fixture must load in every later release. Never regenerate it.
#[test]
fn format_1_still_loads() {
    let scratch = Scratch::new();
    for name in ["format-1.egp", "format-1.pub"] {
        scratch.write(name, std::fs::read(in_repository("cli/tests/data").join(name)).unwrap());
    }
    let cases = [
        ("cd app && cargo test 2>&1 | tail", 0),
        ("sed -n 1,5p a", 0),
        ("env git push origin -f", 1),
        ("cat ~/.ssh/id", 3),
        ("MAKE x", 3),
        ("make", 3),
        ("tool", 4),
    ];
    for (script, code) in cases {
        scratch
            .run(&["check", "--policy", "format-1.egp", "--key", "format-1.pub", script])
            .exits(code);
    }
}

#[test]
fn format_1_is_looked_up_without_shortcuts() {
    let bytes = std::fs::read(in_repository("cli/tests/data/format-1.egp")).unwrap();
    let old = execgate_runtime::Policy::load_unsigned(bytes).unwrap();
    for command in ["cargo test", "git push --force", "git push", "make", "tool"] {
        let argv = Vec::from_iter(command.split(' '));
        let lookup = old.lookup(&argv);
        let strictest = lookup.matches().iter().map(|found| found.rule.decision()).max();
        assert_eq!(strictest.is_none(), command == "tool", "{command}");
        assert_eq!(lookup.decision(), strictest.unwrap_or_default(), "{command}");
    }
}

#[test]
#[ignore = "needs openssl"]
fn keys_work_with_openssl_both_ways() {
    let scratch = signed();
    let openssl = |args: &str| {
        Run::from(
            scratch.command("/usr/bin/env").arg("openssl").args(args.split(' ')).output().unwrap(),
        )
        .exits(0)
    };
    assert_eq!(openssl("pkey -in a.key -pubout").stdout.as_bytes(), scratch.read("a.pub"));
    openssl("genpkey -algorithm ed25519 -out o.key");
    openssl("pkey -in o.key -pubout -out o.pub");
    scratch.line("compile p.rules -o o.egp --sign o.key").exits(0);
    scratch.line("verify o.egp --key o.pub").exits(0);
}

#[test]
#[cfg(unix)]
fn a_verified_copy_never_stands_in_for_a_changed_artifact() {
    let scratch = Scratch::new();
    scratch.write("p.rules", "prefix_rule(['tool'], 'forbidden')");
    scratch.line("keygen -o ../team").exits(0);
    scratch.line("keygen -o ../other").exits(0);
    scratch.line("compile p.rules -o ../p.egp --sign ../team.key").exits(0);
    let trust = |key: &str| {
        let home = scratch.home();
        let settings = format!("policy = '{0}/p.egp'\nkeys = ['{0}/{key}.pub']", home.display());
        scratch.write("../.config/execgate/config.toml", settings);
    };
    let check = || scratch.line("check tool");
    let copies = scratch.home().join(".local/state/execgate/verified");
    trust("team");
    // A file that has only just been written gets no copy.
    for _ in 0..100 {
        assert!(check().stdout.starts_with("forbidden"));
        if copies.exists() {
            break;
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    let copy = copies.read_dir().unwrap().next().unwrap().unwrap().path();
    trust("other");
    check().fails_with(&["key"]);
    trust("team");
    let mut blank = std::fs::read(&copy).unwrap();
    blank[4096..].fill(0);
    std::fs::write(&copy, &blank).unwrap();
    assert!(check().stdout.starts_with("forbidden"));
    scratch.sh("cp -p ../p.egp ../old; printf x | dd of=../p.egp bs=1 seek=5000 conv=notrunc; touch -r ../old ../p.egp");
    check().fails_with(&["cannot load"]);
}
