use std::fs;

use execgate_runtime::session::{Action, Config, Layers, Status};
use fastrand::Rng;

/// What each file becomes where `f` holds `text`, or the reason for a refusal.
fn apply(text: impl AsRef<[u8]>, action: Action) -> Result<Vec<(String, Option<String>)>, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("f"), text).unwrap();
    let layers = Layers { request_contract: true, ..Layers::all(false) };
    let reply = crate::session(folder.path(), Config { layers, ..Config::default() })
        .request(&action.into());
    let name =
        |path: &std::path::Path| path.strip_prefix(&folder).unwrap().to_str().unwrap().to_owned();
    match reply.status {
        Status::Proceed => Ok(reply
            .changes
            .into_iter()
            .map(|change| (name(&change.path), change.content))
            .collect()),
        _ => Err(reply.reason),
    }
}

fn patch(text: &str) -> Action {
    Action::ApplyPatch { patch: text.to_owned() }
}

fn codex(body: &str) -> Action {
    patch(&format!("*** Begin Patch\n{body}\n*** End Patch\n"))
}

fn snippet(old: &str, new: &str) -> Action {
    Action::FilePatch { path: "f".into(), old: old.into(), new: new.into(), replace_all: false }
}

fn only_f(content: &str) -> Result<Vec<(String, Option<String>)>, String> {
    Ok(vec![("f".to_owned(), Some(content.to_owned()))])
}

#[test]
fn every_format_keeps_the_way_that_a_file_was_saved() {
    let actions = [
        snippet("one\ntwo\nthree", "1\n1.5\ntwo\n3"),
        snippet("one\r\ntwo\r\nthree", "1\r\n1.5\r\ntwo\r\n3"),
        codex("*** Update File: f\n-one\n+1\n+1.5\n two\n-three\n+3"),
        patch(
            "<<'EOF'\r\n *** Begin Patch \r\n*** Update File: f\r\n@@\r\n-one\r\n+1\r\n+1.5\r\n@@ two\r\n-three\r\n+3\r\n*** End of File\r\n*** End Patch\r\nEOF",
        ),
        patch("--- a/f\t2024-01-01\n+++ b/f\n@@ -1,3 +1,4 @@\n-one\n+1\n+1.5\n two\n-three\n+3\n"),
    ];
    for action in actions {
        for (bom, ending, has_last) in [
            ("", "\n", true),
            ("", "\r\n", true),
            ("\u{feff}", "\r\n", false),
            ("\u{feff}", "\n", true),
            ("", "\n", false),
        ] {
            let saved = |lines: &[&str]| {
                format!("{bom}{}{}", lines.join(ending), if has_last { ending } else { "" })
            };
            let result = apply(saved(&["one", "two", "three"]), action.clone());
            assert_eq!(result, only_f(&saved(&["1", "1.5", "two", "3"])), "{action:?}");
        }
    }
    assert_eq!(apply("a\r\nb\nc\nd\r\n", snippet("c", "C")), only_f("a\r\nb\nC\nd\r\n"));
}

#[test]
fn files_are_added_deleted_and_moved() {
    let expected = Ok(vec![
        ("é".to_owned(), Some("x\n".to_owned())),
        ("f".to_owned(), None),
        ("g".to_owned(), Some("b\n".to_owned())),
    ]);
    assert_eq!(
        apply(
            "a\n",
            codex("*** Add File: é\n+x\n*** Update File: f\n*** Move to: g\n@@\n-a\n+b\n")
        ),
        expected
    );
    let git = r#"diff --git "a/\303\251" "b/\303\251"
new file mode 100644
--- /dev/null
+++ "b/\303\251"
@@ -0,0 +1 @@
+x
diff --git a/f b/g
rename from f
rename to g
--- a/f
+++ b/g
@@ -1 +1 @@
-a
+b
"#;
    assert_eq!(apply("a\n", patch(git)), expected);
    for deletion in
        [codex("*** Delete File: f"), patch("--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n")]
    {
        assert_eq!(apply("a\n", deletion), Ok(vec![("f".to_owned(), None)]));
    }
}

#[test]
fn a_hunk_goes_where_its_anchor_or_its_line_number_says() {
    let text = "fn a\n  x\nfn b\n  x\n";
    assert_eq!(
        apply(text, codex("*** Update File: f\n@@ fn b\n-x\n+  y")),
        only_f("fn a\n  x\nfn b\n  y\n")
    );
    assert_eq!(
        apply(text, patch("--- f\n+++ f\n@@ -9 +9 @@\n-  x\n+  y\n")),
        only_f("fn a\n  x\nfn b\n  y\n")
    );
    assert_eq!(
        apply(text, patch("--- f\n+++ f\n@@ -1 +1 @@\n-  x\n+  y\n")),
        only_f("fn a\n  y\nfn b\n  x\n")
    );
}

#[test]
fn a_bad_patch_is_refused_with_its_cause() {
    for (action, cause) in [
        (snippet("z", "y"), "not in the file"),
        (snippet("aa", "y"), "several places"),
        (snippet("", "y"), "empty"),
        (snippet("b", "b"), "changes nothing"),
        (patch(""), "changes no file"),
        (codex(""), "changes no file"),
        (patch("*** Begin Patch\n*** Delete File: f"), "*** End Patch"),
        (codex("*** Delete File: g"), "no such file"),
        (codex("*** Add File: .\n+x"), "no regular file"),
        (codex("*** Update File: f\n-z\n+y"), "hunk 1 does not apply"),
        (codex("*** Update File: f\n-b\n+c\n *** Delete File: f"), "line 5"),
        (codex("*** Update File: f"), "empty hunk"),
        (patch("--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-b\n"), "holds more"),
        (patch("--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+b\n"), "there is one"),
        (patch(" --- g\n +++ g\n--- f\n+++ f\n@@ -2 +2 @@\n-b\n+c\n"), "indented"),
        (
            patch("diff --git a/f b/g\nrename from f\nrename to g\n--- a/h\n+++ b/h\n"),
            "other files",
        ),
        (patch("--- f\n+++ f\n@@ -1,2 +1,2 @@\n-b\n+c\n"), "counts"),
        (patch("--- f\n+++ f\n@@ -2 +2 @@\n-b\n+c\n+d\n"), "counts"),
        (patch("--- .git/config\n+++ f\n@@ -2 +2 @@\n-b\n+c\n"), "different files"),
        (
            patch(
                "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+/etc\n",
            ),
            "no links",
        ),
    ] {
        let reason = apply("aaa\nb\n", action.clone()).unwrap_err();
        assert!(reason.contains(cause), "{action:?}: {reason}");
    }
    assert!(apply(b"caf\xe9", snippet("c", "d")).unwrap_err().contains("not UTF-8"));
}

#[test]
fn a_diff_of_any_two_texts_turns_one_into_the_other() {
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let mut text = || {
            let lines = ["a\n", "b\n", "\n", "-- a\n", "++ b\n", "@@ é\n", " \n"];
            let body: String = (0..rng.usize(0..25)).map(|_| rng.choice(lines).unwrap()).collect();
            body + rng.choice(["", "", "end"]).unwrap()
        };
        let (old, new) = (text(), text());
        let diff = similar::TextDiff::from_lines(&old, &new);
        let diff =
            diff.unified_diff().context_radius(seed as usize % 4).header("a/f", "b/f").to_string();
        if old != new {
            assert_eq!(apply(&old, patch(&diff)), only_f(&new), "{old:?}\n{diff}");
        }
    }
}
