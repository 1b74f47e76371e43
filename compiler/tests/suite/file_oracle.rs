//! Real shells run generated scripts with `cd`, redirections, wildcards and links in a scratch tree.
//! Every file that one really reads or writes must be one that its verdict has judged: a policy that
//! forbids just that file must stop the script.
//!
//! Each file holds its own name, so wherever that turns up, the file has been read.

#![cfg(target_os = "linux")]

use std::{
    collections::{BTreeMap, HashMap},
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use execgate_runtime::{Context, Policy};
use execgate_testkit::{Dice, policy};

use crate::oracle::{installed, number};

/// So deep that no script's `..` leaves the scratch folder.
const HOME: &str = "1/2/3/4/5/6/7/8/9/10/11/12/home";

const FILES: [&str; 8] = [
    "ws/a.txt",
    "ws/b.txt",
    "ws/.dot",
    "ws/src/a.txt",
    "ws/src/c.md",
    "ws/src/deep/d.txt",
    "out/a.txt",
    "out/sub/e.txt",
];

const LINKS: [(&str, &str); 5] = [
    ("ws/link.txt", "../out/a.txt"),
    ("ws/away", "../out/sub"),
    ("ws/src/up", ".."),
    ("ws/src/chain.md", "../link.txt"),
    ("ws/dangling", "../out/made"),
];

fn folder(dice: &mut Dice) -> &'static str {
    dice.pick(&[
        "src", "src/deep", "..", "away", "away/..", "src/up", "up", "~/ws", "~/out", "missing",
        "./src/", "\"$d\"",
    ])
}

fn file(dice: &mut Dice) -> String {
    let name = dice.pick(&[
        "a.txt",
        "b.txt",
        "c.md",
        ".dot",
        "link.txt",
        "chain.md",
        "dangling",
        "new",
        "e.txt",
        "*.txt",
        "*",
        "?.md",
        "[ab].txt",
        "l*",
        "{a,b}.txt",
        "\"$f\"",
        "'a'.tx\\t",
        "*/a.txt",
        "*/*",
    ]);
    if dice.one_in(2) { name.to_owned() } else { format!("{}/{name}", folder(dice)) }
}

fn command(dice: &mut Dice, depth: usize) -> String {
    let inner = |dice: &mut Dice| command(dice, depth + 1);
    match dice.below(if depth < 2 { 20 } else { 10 }) {
        0 | 1 => format!("cat {}", file(dice)),
        2 => format!("cat < {}", file(dice)),
        3 => format!("echo x {} {}", dice.pick(&[">", ">>", "2>"]), file(dice)),
        4 => format!("head -n 1 -- {} {}", file(dice), file(dice)),
        5 => format!("echo x | tee -a {}", file(dice)),
        6 => format!("sort -o {} {}", file(dice), file(dice)),
        7 => format!("sed -i --follow-symlinks s/$/x/ {}", file(dice)),
        8 => format!("echo \"$(cat {})\"", file(dice)),
        9 => format!("f={}", dice.pick(&["b.txt", "link.txt", "../out/a.txt"])),
        10..14 => format!("cd {} {} {}", folder(dice), dice.pick(&["&&", ";", "||"]), inner(dice)),
        14 => format!("( {} )", inner(dice)),
        15 => format!("for f in {}; do {}; done", file(dice), inner(dice)),
        16 => format!("if cd {}; then {}; else {}; fi", folder(dice), inner(dice), inner(dice)),
        17 => format!("env -C {} cat {}", folder(dice), file(dice)),
        18 => format!("g{depth}() {{ {}; }}; g{depth}", inner(dice)),
        _ => format!("{{ {}; }} > {}", inner(dice), file(dice)),
    }
}

fn plant(root: &Path) {
    fs::remove_dir_all(root).unwrap();
    for name in FILES {
        let path = root.join(HOME).join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("<{name}>\n")).unwrap();
    }
    LINKS.iter().for_each(|(link, target)| symlink(target, root.join(HOME).join(link)).unwrap());
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|it| !it.is_symlink())
    {
        match fs::read_to_string(&path) {
            Ok(text) => _ = all.insert(path, text),
            Err(_) => all.extend(contents(&path)),
        }
    }
    all
}

/// Each file that the script reads or writes, with that access.
fn run(shell: &str, script: &str, root: &Path) -> Vec<(PathBuf, &'static str)> {
    let (home, before) = (root.join(HOME), contents(root));
    let mut command = Command::new(shell);
    // A file that is appended to itself could grow for ever.
    command
        .args(["-c", &format!("ulimit -f 64\n{script}")])
        .current_dir(home.join("ws"))
        .stdin(Stdio::null());
    let output =
        command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", &home).output().unwrap();
    let (shown, after) = (String::from_utf8_lossy(&output.stdout), contents(root));
    let is_read = |name: &&&str| {
        let (mark, own) = (format!("<{name}>"), home.join(name));
        shown.contains(&mark)
            || after.iter().any(|(path, text)| *path != own && text.contains(&mark))
    };
    let read = FILES.iter().filter(is_read).map(|name| (home.join(name), "read"));
    let written = after.iter().filter(|&(path, text)| before.get(path) != Some(text));
    read.chain(written.map(|(path, _)| (path.clone(), "write"))).collect()
}

fn check(shell: &str) {
    if installed(shell).is_none() {
        assert!(env::var_os("EXECGATE_ORACLE_ALL_SHELLS").is_none(), "{shell} is not installed");
        return eprintln!("{shell} is not installed");
    }
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap();
    let context = Context::new(root.join(HOME).join("ws"))
        .unwrap()
        .with_home(root.join(HOME))
        .unwrap()
        .with_read_links();
    let (first, count) =
        (number("EXECGATE_ORACLE_SEED", 0), number("EXECGATE_ORACLE_SCRIPTS", 600));
    let (mut bans, mut touched, mut spared, mut misses) =
        (HashMap::<_, Policy>::new(), 0, 0, Vec::new());
    let mut is_stopped = |file: &Path, access: &'static str, script: &str| {
        // A shell makes a file with a wildcard for its name if nothing matches.
        let name =
            file.to_str().unwrap().replace('[', "[[]").replace('*', "[*]").replace('?', "[?]");
        let ban = || policy(&format!("path_rule([{name:?}], {access:?}, 'forbidden')"));
        let ban = bans.entry((file.to_owned(), access)).or_insert_with(ban);
        ban.decide_argv(&[shell, "-c", script], &context).decision().restricts()
    };
    for seed in first..first + count {
        let dice = &mut Dice::seeded(seed);
        let script =
            format!("f=a.txt d=src; {}", dice.several(1, 3, |dice| command(dice, 0)).join("; "));
        plant(&root);
        let files = run(shell, &script, &root);
        plant(&root);
        for (file, access) in &files {
            if !is_stopped(file, access, &script) {
                misses.push(format!(
                    "seed {seed}: {access} of {}: {script}",
                    file.strip_prefix(&root).unwrap().display()
                ));
            }
        }
        touched += files.len() as u64;
        spared += u64::from(!is_stopped(&root.join(HOME).join("out/other"), "write", &script));
    }
    eprintln!("{shell}: {count} scripts read or wrote {touched} files");
    misses.sort_by_key(String::len);
    assert!(
        misses.is_empty(),
        "{} unjudged:\n{}",
        misses.len(),
        misses[..misses.len().min(25)].join("\n")
    );
    assert!(touched > count / 2, "too few scripts touched a file");
    assert!(spared > count / 2, "a ban stops nearly every script, whatever it touches");
}

#[test]
fn bash() {
    check("bash");
}

#[test]
fn dash() {
    check("dash");
}

#[test]
fn zsh() {
    check("zsh");
}
