//! Judging by the disk in a large repository, beside the commands that are judged.
//!
//! The repository has 100,000 tracked files, and as many in `node_modules`. It needs git, grep and rg.

#![expect(clippy::expect_used, reason = "a benchmark cannot go on without its workload")]

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use execgate_benches::{Bench, Target};
use execgate_runtime::{Context, Decision, Policy, Profile};

const FILES: usize = 100_000;

fn fill(top: &Path, kind: &str) {
    for number in 0..FILES {
        let folder = top.join(format!("package{}/module{}", number / 1000, number / 20 % 50));
        let text = format!("export function f{number}(a, b) {{ return a + b; }}\n").repeat(40);
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(folder.join(format!("file{number}.{kind}")), text))
            .expect("a writable folder");
    }
}

fn main() {
    let home = tempfile::tempdir().expect("a scratch folder");
    let workspace = home.path().join("project");
    let run = |script: &str| {
        let mut command = Command::new("sh");
        command.args(["-c", script]).env("HOME", home.path()).current_dir(&workspace);
        let status = command.stdin(Stdio::null()).stdout(Stdio::null()).status();
        assert!(status.is_ok_and(|status| status.code() <= Some(1)), "{script} failed");
    };
    fill(&workspace.join("src"), "ts");
    fill(&workspace.join("node_modules"), "js");
    run(
        "printf 'node_modules/\n.env\n' > .gitignore; echo A=b > .env; git init -q; sleep 1; git add -A",
    );
    run("git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit -qm all");

    let context =
        Context::new(&workspace).and_then(|it| it.with_home(home.path())).expect("absolute paths");
    let context = execgate_workspace::informed(context.guarded());
    let (mut bench, policy) =
        (Bench::default(), Policy::builtin(Profile::Standard).expect("the standard policy"));
    let file = "src/package7/module7/file7140.ts";
    let cases = [
        ("ls src && cargo test", Decision::Allow, "true".to_owned()),
        (&format!("cat {file}"), Decision::Allow, format!("cat {file}")),
        (&format!("rm {file}"), Decision::Allow, format!("git status -- {file}")),
        ("rm -rf node_modules", Decision::Allow, "git status -- node_modules".to_owned()),
        ("rm -rf src", Decision::Prompt, "git status -- src".to_owned()),
        ("rg needle", Decision::Allow, "rg needle".to_owned()),
        ("grep -r needle .", Decision::Allow, "grep -r needle .".to_owned()),
        ("git grep needle", Decision::Allow, "git grep needle".to_owned()),
        ("git diff", Decision::Allow, "git diff".to_owned()),
    ];
    for (script, decision, peer) in &cases {
        let [judged, ran] = [format!("judge/{script}"), format!("run/{peer}")];
        bench
            .time(&judged, 1, || assert_eq!(policy.decide(script, &context).decision(), *decision));
        bench.time(&ran, 1, || run(peer));
        bench.compare(&judged, &ran, Target::AtMost(1.0));
    }
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().filter(|line| line.starts_with("VmHWM")).for_each(|line| println!("{line}"));
}
