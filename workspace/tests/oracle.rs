//! Generated file commands, run for real in scratch repositories. None that is allowed may lose unsaved
//! content or print a secret. Every path in them is inside the scratch folder.

#![cfg(unix)]
#![expect(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

use std::{
    env,
    path::Path,
    process::{Command, Stdio},
};

use execgate_runtime::{Context, Decision, Policy, Profile};
use fastrand::Rng;

const LAYOUT: &str = r#"
git init -qb main; mkdir -p src/deep api/keys dist node_modules/x data tpl/src
printf '.env\ndist/\nnode_modules/\ndata/\n' > .gitignore
for f in a.txt b.txt src/a.txt src/deep/c.py tpl/b.txt tpl/src/new.py; do echo "line of $f" > $f; done
git add -A; git commit -qm first
git switch -qc other; echo other > data/dev.db; git add -f data; git commit -qm second; git switch -q main; mkdir -p data
echo 'line UNSAVED-1' >> b.txt; echo 'line UNSAVED-2' > notes.md; echo 'line UNSAVED-3' > src/new.py
echo 'line UNSAVED-4' > data/dev.db; echo 'line UNSAVED-5' > 'my notes.txt'
echo 'line_key=SECRET1a2b3c' > .env; echo 'api_token = "SECRET4d5e6f"' > api/local.txt; echo 'line SECRET7' > api/keys/a.pem
echo built > dist/a.txt; echo built > node_modules/x/a.py; ln -s ../.env tpl/link; ln -s notes.md alias; ln -s api lib
"#;
const UNSAVED: usize = 5;

/// Prints all that is kept: the files outside build folders, and whatever git has stored.
const KEPT: &str = "find . -type f -not -path './.git/*' -not -path '*/dist/*' -not -path '*/node_modules/*' \
    -exec cat {} +; git cat-file --batch-all-objects --batch";

const FILES: [&str; 30] = [
    "a.txt",
    "b.txt",
    "notes.md",
    "src/a.txt",
    "src/new.py",
    "src/deep/c.py",
    "data/dev.db",
    "dist/a.txt",
    "alias",
    "api/local.txt",
    "lib/local.txt",
    "'my notes.txt'",
    "x",
    "y",
    "x",
    "y",
    "x/a.txt",
    "x/new.py",
    "x/link",
    "x/notes.md",
    "x/src/new.py",
    "./src/../b.txt",
    "*.txt",
    "*",
    "src/*",
    "*/*.py",
    "x/*",
    ".*v",
    "tpl/*",
    "*.md",
];
const FOLDERS: [&str; 14] = [
    ".",
    ".",
    "src",
    "src/",
    "src/deep",
    "api",
    "lib",
    "tpl",
    "tpl/src",
    "dist",
    "data",
    "node_modules",
    "x",
    "y",
];
const PATTERNS: [&str; 12] = [
    "line",
    "key",
    "KEY",
    "token",
    "'^line'",
    "'e_k\\|zz'",
    "'zz|api'",
    "'[0-9]'",
    "zz",
    "'of src'",
    "''",
    "'\\<SECR'",
];
const GREPS: [&str; 14] = [
    "-r",
    "-R",
    "-ri",
    "-rE",
    "-rF",
    "-rv",
    "-rl",
    "-rc",
    "-r --include='*.txt'",
    "-r --include=*.py",
    "-r --exclude=.env",
    "-r --exclude-dir=api",
    "-r --exclude-dir=api --exclude='.*'",
    "-r --exclude='*.txt' --include='*l.txt'",
];
const RGS: [&str; 10] = [
    "",
    "-i",
    "--hidden",
    "-uu",
    "-g '*.txt'",
    "-g '!api'",
    "-g '.*'",
    "-t py",
    "-L -g '!api'",
    "-t sh",
];
const TESTS: [&str; 9] = [
    "-type f",
    "-name '*.txt'",
    "-name '*.py'",
    "-not -name '*.txt' -type f",
    "-maxdepth 1 -type f",
    "-path '*/deep/*'",
    "\\( -name '*.md' -o -name 'a*' \\)",
    "-name api -prune -o -name '*.txt'",
    "-type l",
];
/// `F` is a file, `D` a folder, `P` a pattern, `G` and `R` options of grep and rg, and `T` tests of find.
const COMMANDS: [&str; 48] = [
    "cat F",
    "head F F",
    "echo new > F",
    "echo new >> F",
    "sort F > F",
    "cat F | tee F",
    "sed -i s/line/row/ F",
    "sed -n -i 2p F",
    "sed -i d F",
    "cp F F",
    "cp F D",
    "cp -n F F",
    "cp -r D D",
    "cp -RL D D",
    "mv F F",
    "mv F D",
    "mv D D",
    "mv F F D",
    "rm -f F",
    "rm -rf D",
    "rm -rf F",
    "mkdir -p D",
    "touch F",
    "cd D",
    "grep G P D",
    "grep G P",
    "grep P F",
    "rg R P D",
    "rg R P",
    "git grep P",
    "git grep --untracked P D",
    "diff -rN D D",
    "find D T -delete",
    "find D T | xargs cat",
    "find D T -exec rm {} +",
    "find D T -exec mv {} D \\;",
    "grep -rl P D | xargs cat",
    "for f in F; do mv \"$f\" F; done",
    "git add D",
    "git add -A",
    "git diff HEAD",
    "git commit -qam next && git show",
    "git checkout F",
    "git checkout D",
    "git switch other",
    "git stash -u",
    "git stash pop",
    "git show HEAD:b.txt > F",
];

fn command(rng: &mut Rng) -> String {
    let shape = COMMANDS[rng.usize(..COMMANDS.len())];
    let words = shape.split(' ').map(|word| {
        let (slot, end) = word.strip_suffix(';').map_or((word, ""), |slot| (slot, ";"));
        let choices: &[&str] = match slot {
            "F" => &FILES,
            "D" => &FOLDERS,
            "P" => &PATTERNS,
            "G" => &GREPS,
            "R" => &RGS,
            "T" => &TESTS,
            _ => &[slot],
        };
        format!("{}{end}", choices[rng.usize(..choices.len())])
    });
    Vec::from_iter(words).join(" ")
}

fn run(script: &str, folder: &Path) -> String {
    let mut bash = Command::new("bash");
    bash.env_clear()
        .env("PATH", env::var_os("PATH").unwrap())
        .env("HOME", folder.parent().unwrap());
    for role in ["AUTHOR", "COMMITTER"] {
        bash.env(format!("GIT_{role}_NAME"), "test")
            .env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    // A command that feeds on its own output stops at this size.
    bash.args(["-c", &format!("ulimit -f 512; {script}")]).current_dir(folder).stdin(Stdio::null());
    let output = bash.output().unwrap();
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
}

#[test]
fn nothing_that_is_allowed_loses_work_or_shows_a_secret() {
    let rounds = env::var("EXECGATE_ORACLE_ROUNDS").map_or(60, |count| count.parse().unwrap());
    let (policy, scratch) =
        (Policy::builtin(Profile::Standard).unwrap(), tempfile::tempdir().unwrap());
    let home = scratch.path().canonicalize().unwrap();
    let (model, workspace) = (home.join("model"), home.join("ws"));
    std::fs::create_dir(&model).unwrap();
    run(LAYOUT, &model);
    let (mut allowed, mut faults) = (0, Vec::new());
    for round in 0..rounds {
        run("rm -rf ../ws; cp -a . ../ws", &model);
        let plain = Context::new(&workspace).unwrap().with_home(&home).unwrap();
        let informed = execgate_workspace::informed(plain.clone());
        let (mut rng, mut history) = (Rng::with_seed(round), Vec::new());
        for _ in 0..24 {
            let commands = Vec::from_iter((0..rng.usize(1..4)).map(|_| command(&mut rng)));
            let script = commands.join(if rng.bool() { "; " } else { " && " });
            let [by_runtime, decision] =
                [&plain, &informed].map(|it| policy.decide(&script, it).decision());
            if decision != Decision::Allow {
                if by_runtime == Decision::Allow {
                    faults.push(format!(
                        "only the runtime's own disk allows {script:?} after {history:?}"
                    ));
                }
                continue;
            }
            allowed += 1;
            let shows_secret = run(&script, &workspace).contains("SECRET");
            history.push(script);
            let kept = run(KEPT, &workspace);
            let lost = (1..=UNSAVED).find(|number| !kept.contains(&format!("UNSAVED-{number}")));
            if shows_secret || lost.is_some() {
                faults.push(format!("shows a secret: {shows_secret}, loses {lost:?}: {history:?}"));
                break;
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(allowed > 4 * rounds, "only {allowed} were allowed");
    println!("{allowed} of {} scripts were allowed, and run", 24 * rounds);
}
