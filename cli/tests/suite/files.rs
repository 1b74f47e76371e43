//! Commands are judged by the files that are really there.

#![cfg(unix)]

use serde_json::{Value, json};

use crate::scratch::Scratch;

pub const TOKEN: &str = "api_token = \"Qm7x2Kd9Lp4Zt8Wc\"\n";

/// `a.py` is saved and `b.py` changed. `notes.md`, `.env` and `data/` are in no commit.
pub fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.commit(&[
        (".gitignore", ".env\nnode_modules/\ndist/\ndata/\n"),
        ("a.py", "a = 1\n"),
        ("b.py", "b = 1\n"),
        ("src/auth.py", "def check(password): ...\n"),
    ]);
    for (name, text) in [
        ("b.py", "b = 2\n"),
        ("notes.md", "my only copy\n"),
        (".env", "PORT=3000\nAPI_KEY=zebra\n"),
        ("data/dev.db", "\0rows"),
        ("dist/app.js", "1\n"),
        ("node_modules/left/server.key", "API_KEY\n"),
    ] {
        scratch.write(name, text);
    }
    scratch
}

impl Scratch {
    /// Each line of `table` is a decision, or `repair`, and then a script.
    #[track_caller]
    pub fn decides(&self, table: &str) {
        let cases =
            Vec::from_iter(table.trim().lines().map(|line| line.trim().split_once(' ').unwrap()));
        let lines = String::from_iter(
            cases.iter().map(|(_, script)| format!("{}\n", json!({ "cmd": script }))),
        );
        let run = self.pipe("check --batch --shell bash", lines).exits(0);
        let wrong =
            cases.iter().zip(run.stdout.lines()).filter_map(|((expected, script), line)| {
                let verdict: Value = serde_json::from_str(line).unwrap();
                let found = if verdict["repair"].is_string() {
                    "repair"
                } else {
                    verdict["decision"].as_str().unwrap()
                };
                (found != *expected).then(|| format!("{found}, not {expected}: {script}"))
            });
        let wrong = Vec::from_iter(wrong);
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}

#[test]
fn a_search_is_judged_by_what_it_would_show() {
    let scratch = project();
    scratch.write("conf/local.toml", TOKEN);
    scratch.decides(
        r#"
        repair grep -r API_KEY .
        repair grep API_KEY .
        repair echo | grep -r API_KEY
        repair grep -rniE 'nothing|api_k' .
        repair grep -rv x .
        repair grep -r '\(a\)\1' .
        repair grep -r API_KEY --exclude='*.py' --include='*env' .
        repair grep -r API_KEY --exclude='*.{env,py}' .
        repair grep API_KEY .*
        repair rg -uu API_KEY
        repair rg -g '*' API_KEY
        repair rg -l --json api_token
        repair rg api_token
        repair echo > .gitignore; rg --hidden API_KEY
        repair find . -type f | sort | xargs grep API_KEY
        repair git add -A
        prompt cat conf/local.toml
        prompt cp -r conf /tmp/copy-of-conf
        prompt find . -name '*.toml' | while read -r f; do cat "$f"; done
        prompt for f in $(find . -path ./src -prune -o -name '.e*' -print); do cat "$f"; done
        prompt find src | (cd conf; xargs cat)
        prompt cat $(git merge-base a b).env
        allow grep -r API_KEY --include=*.py .
        allow grep -r API_KEY --exclude .env .
        allow grep -rc API_KEY .
        allow grep -r api_token --exclude-dir=conf .
        repair grep -r API_KEY node_modules
        repair git stash -u
        allow grep -r nothing node_modules
        allow diff <(sort a.py) <(sort b.py)
        allow grep password *
        allow grep nothing conf/local.toml
        allow rg --hidden API_KEY
        allow rg -t py api_token
        allow rg -g '!conf' api_token
        allow rg --files
        allow rg --version
        allow git grep API_KEY
        allow git add a.py src '*.md'
        allow git ls-files | xargs cat
        allow find . \( -name '*.py' -o -name '*.md' \) -not -path './dist/*' -exec cat {} +
        allow find . -name '*.py' | head -5 | while IFS= read -r f; do cat "./a.py"; done
        allow grep -rl password . | xargs grep -n password
        "#,
    );
}

#[test]
fn what_is_not_saved_is_not_lost() {
    project().decides(
        r#"
        allow rm a.py
        allow rm -rf node_modules dist/*
        allow cp b.py a.py
        allow cp -n a.py b.py; echo x | tee -a notes.md
        allow sed -i '/x/d' notes.md
        allow mv notes.md b.py src/
        allow mkdir old && for f in ./*.md; do mv "$f" old/; done
        allow mv src lib && echo x > lib/new.py
        allow git checkout a.py
        allow git checkout src
        repair cp a.py b.py
        repair cp src/auth.py ./notes.md
        repair sed -i 1q notes.md
        repair mv a.py notes.md
        prompt cp a.py data/dev.db
        prompt rm -r src
        prompt find src -name '*.py' -delete
        prompt git checkout b.py
        prompt mv notes.md dist
        prompt mv notes.md /tmp/moved-notes
        prompt mv notes.md x.tmp; rm *.tmp
        prompt mkdir d; mv notes.md d; rm d/notes.md
        prompt mkdir d; mv notes.md d; find d -name '*.md' -delete
        prompt mv data d; echo > d/dev.db
        prompt git stash pop && rm a.py
        prompt rm -rf "dist/$(nproc)/../.."
        prompt rm -rf "data/$(nproc)"
        "#,
    );
}

#[test]
fn a_file_is_not_emptied_before_it_is_read() {
    let scratch = project();
    scratch.sh("ln -s a.py link");
    scratch.decides(
        r#"
        repair sort a.py > a.py
        repair sort < a.py > ./a.py
        repair cat a.py | sort | tee a.py
        repair cat link > a.py
        repair cat a*.py > a.py
        repair { echo x; cat a.py; } > a.py
        repair echo x > new; sort new > new
        allow echo "$(cat a.py)" > a.py
        allow cat a.py; echo x > a.py
        allow git show HEAD:a.py > a.py
        allow (cd src && cat a.py) > a.py
        allow cat *.md > all.md
        "#,
    );
}

#[test]
fn folders_and_printed_words_are_followed() {
    project().decides(
        r#"
        allow cd src; cd ..; touch x
        prompt rm -rf dist; cd dist; cd ..; touch x
        prompt npm run build; cd dist; touch ../x
        allow set -e; mkdir n; cd n; touch ../x
        prompt set -e; cd n && true; touch ../x
        allow pushd src; pushd ../data; popd; popd; touch x
        prompt pushd src; dirs -c; popd; touch x
        allow git diff $(git merge-base HEAD main)..HEAD
        allow git diff $(git merge-base HEAD main)
        allow make -j$(nproc)
        allow echo $(( $(ls | wc -l) + 1 ))
        prompt echo $(( $(git rev-parse HEAD) + 1 ))
        prompt cat $(git rev-parse .env)
        allow cd src && touch "$(git rev-parse --show-toplevel)/x"
        allow cd "$(mktemp -d)" && mkdir a && echo x > "${TMPDIR:-/tmp}/log-$$"
        unmatched cd "$(mktemp -d)" && npm test
        prompt d=$(mktemp -d >/dev/null); rm -rf "$d"/x
        "#,
    );
}

#[test]
fn a_guess_says_what_is_unknown() {
    let scratch = Scratch::new();
    let reason = scratch.hook("claude", &scratch.before("claude", "git diff > \"$OUT/d\"")).stdout;
    assert!(reason.contains("only known when it runs") && !reason.contains("breaks"), "{reason}");
}

#[test]
fn the_repository_its_worktrees_and_the_users_roots_are_the_workspace() {
    let scratch = project();
    scratch.sh("git worktree add -q ../tree; mkdir ../named ../other; echo \"gitdir: $PWD/.git\" > ../other/.git");
    scratch.write("../.config/execgate/config.toml", "roots = ['~/named']");
    let code = |script| scratch.run(&["check", "--workspace", "src", "--cwd", "src", script]).code;
    assert_eq!(
        ["touch ../x", "cd ../../tree && cargo test", "touch ~/named/x"].map(code),
        [Some(0); 3]
    );
    assert_eq!(["touch ~/other/x", "touch ~/tree/.vscode/a.json"].map(code), [Some(3); 2]);
    scratch.run(&["check", "--workspace", "../other", "touch ~/ws/x"]).exits(3);

    let scratch = Scratch::new();
    scratch.sh("git init -q ..");
    scratch.decides("prompt touch ../x");
}

#[test]
fn tools_that_edit_a_folder_meet_the_rules_for_its_files() {
    let scratch = project();
    scratch.write(".claude/settings.json", "{}");
    scratch.decides(
        r#"
        repair npx prettier --write .
        repair npx prettier --write '**/*.json'
        repair git stash -u
        forbidden npx prettier --write .claude/settings.json
        prompt cd .claude && npm run format
        allow npx prettier --check .
        allow npx prettier --write 'src/**/*.json'
        allow black .
        allow git stash
        "#,
    );
    scratch.write(".prettierignore", ".claude\n");
    scratch.decides("allow npx prettier --write .");
}

#[test]
fn an_imported_ban_on_a_file_stops_only_what_would_show_it() {
    let scratch = project();
    scratch.write("../settings.json", r#"{"permissions": {"deny": ["Read(./.env)"]}}"#);
    scratch.write(
        "../.config/execgate/a.rules",
        scratch.line("import ../settings.json").exits(0).stdout,
    );
    scratch
        .decides("allow rg TODO\nallow rg --files\nallow grep -r TODO .\nforbidden grep -r PORT .");
    let grep = |input| scratch.hook("claude", &scratch.tool("claude", "Grep", &input)).decision();
    assert_eq!(grep(json!({ "pattern": "PORT", "output_mode": "content" })), "-");
    assert_eq!(grep(json!({ "pattern": "PORT", "glob": ".env" })), "-");
    assert_eq!(
        grep(json!({ "pattern": "PORT", "output_mode": "content", "glob": "*.py,.env" })),
        "deny"
    );
}

#[test]
fn a_rule_can_hold_for_some_states_only() {
    let scratch = project();
    let rules = r#"
prefix_rule(["echo"])
prefix_rule(["rm"])
path_rule(["**"], "write", "allow", state = "missing")
path_rule(["**/*.py"], "delete", "forbidden", state = ["saved"])
"#;
    scratch.write("../.config/execgate/a.rules", rules);
    scratch.write("../.config/execgate/config.toml", "profile = 'none'");
    scratch.decides(
        "allow echo > new\nunmatched echo > a.py\nunmatched echo > new; echo > new\nforbidden rm a.py\nallow rm b.py",
    );
}

#[test]
fn a_search_that_follows_links_filters_by_their_own_names() {
    let scratch = project();
    scratch.sh("ln -s ../.env src/settings.txt");
    scratch.decides("repair rg -L API_KEY\nallow rg API_KEY");
}

#[test]
fn a_secret_is_told_from_code_that_only_names_one() {
    let scratch = project();
    let cases = [
        ("prompt", r#"{"headers":{"Authorization":"Bearer Qm7x2Kd9Lp4Zt8WcQm7x2Kd9"}}"#),
        ("prompt", r#"const apiKey: string = "Qm7x2Kd9Lp4Zt8Wc";"#),
        ("prompt", r#"password: "p@$$w0rd(x9)""#),
        ("prompt", "- name: DB_PASSWORD\n  value: Qm7x2Kd9Lp4Zt8Wc"),
        ("prompt", r#"<add key="ApiKey" value="Qm7x2Kd9Lp4Zt8Wc"/>"#),
        ("prompt", r#"{"auth":"dXNlcjpodW50ZXIy1w=="}"#),
        ("allow", r#"Moved("HTTPPasswordMgr", "urllib2")"#),
        ("allow", "WPS_PASSWORD_ID = 0x0000,"),
        ("allow", "let password = password.encode_utf16();"),
        ("allow", r#"login(password="testpass123")"#),
        ("allow", "    secret: Base64UrlSafe,"),
    ];
    let line = |(at, (decision, text))| {
        scratch.write(&format!("{at}.txt"), format!("{text}\n"));
        format!("{decision} cat {at}.txt\n")
    };
    scratch.decides(&String::from_iter(cases.into_iter().enumerate().map(line)));
    scratch.decides(
        "repair sed -i '/.*/d' notes.md\nrepair sed -i '1!d' notes.md\nallow sed -i /x/d notes.md",
    );
}

#[test]
fn a_checkout_in_a_virtual_environment_is_not_disposable() {
    let scratch = project();
    for name in ["app/.venv/pyvenv.cfg", "app/.venv/lib/a/src/a.py"] {
        scratch.write(name, "1\n");
    }
    scratch.sh("echo .venv >> .gitignore");
    scratch.decides("allow rm -rf app/.venv\nallow rm -rf app");
    scratch.write("app/.venv/src/tool/mine.py", "1\n");
    scratch.decides(
        "
        prompt rm -rf app/.venv
        prompt rm -rf app
        prompt rm -rf app/.venv/*
        prompt rm app/.venv/src/tool/mine.py
        allow rm -rf app/.venv/lib
        ",
    );
}

#[test]
fn a_wildcard_is_judged_by_the_odd_names_that_it_matches() {
    let scratch = project();
    let scripts = ["for f in *.md; do cat $f; done", "git ls-files '*.py' | xargs cat"];
    scratch.decides(&String::from_iter(scripts.map(|it| format!("allow {it}\n"))));
    scratch.decides("allow wc -l *.py");
    scratch.sh("touch 'on .env files.md' ./--odd.py; git add -- *.py");
    scratch.decides(&String::from_iter(scripts.map(|it| format!("prompt {it}\n"))));
    scratch.decides("allow for f in *.md; do echo $f; cat \"$f\"; done\nunmatched wc -l *.py\nallow wc -l ./*.py");
}

#[test]
fn work_is_not_lost_in_a_roundabout_way() {
    let scratch = project();
    scratch.write("src/draft.py", "my only copy\n");
    scratch.write("../wide/.env", b"\xff\xfeD\0B\0=\0x\0\n\0");
    scratch.sh("echo 'a = 2' > a.py; git add a.py; touch .coverage; echo 1 > .coverage");
    scratch.decides(
        "
        prompt rm a.py && git add -u
        repair git show HEAD:a.py > a.py
        repair mkdir -p /tmp/g/src && echo > /tmp/g/src/draft.py && cp -r /tmp/g/src .
        repair mkdir -p dist/src && echo > dist/src/draft.py && cp -r dist/src .
        repair sed -i 1,100d notes.md
        repair sed -i '/class/,$d' notes.md
        repair sed -i '/class/!d' notes.md
        prompt git reset HEAD~ && rm src/auth.py
        prompt git stash pop && echo > new.txt
        allow git reset && git diff > new.txt
        allow sed -i '3,5d' notes.md
        allow rm src/auth.py .coverage
        repair grep -ra 'D.B' ../wide
        ",
    );
}

#[test]
fn find_is_known_to_give_only_the_name_that_it_looks_for() {
    let scratch = project();
    scratch.sh(
        "echo __pycache__ >> .gitignore; mkdir src/__pycache__; echo 1 > src/__pycache__/a.pyc",
    );
    scratch.decides(
        "
        allow find . -name __pycache__ -type d -exec rm -rf {} +
        allow find . -type d -name __pycache__ -prune -exec rm -rf {} +
        prompt find . -exec rm -rf {} + -name __pycache__
        prompt find . -name __pycache__ -o -exec rm -rf {} +
        prompt find . ! -name __pycache__ -exec rm -rf {} +
        prompt find . -name src -exec rm -rf {} +
        ",
    );
}
