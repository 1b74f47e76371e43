//! An agent's loop around a session, with a scripted model, in a temporary repository.
//!
//! `cargo run --example agent_loop`

use std::{collections::VecDeque, error::Error, fs, io, path::Path, process};

use execgate_runtime::{
    Context, Policy, Profile,
    session::{Action, Command, Config, Reply, Request, Scope, Session, Status},
};

const CALC: &str = "def add(a, b):\n    return a - b\n";
const TEST: &str = "import unittest, calc\n\nclass Add(unittest.TestCase):\n    def test(self):\n        self.assertEqual(calc.add(1, 2), 3)\n";

/// Stands for the model, and for the user who approves its plan at `None`.
fn script() -> Vec<Option<Action>> {
    let shell = |script: &str| Some(Action::Shell { command: script.into() });
    let write = Some(Action::WriteFile { path: "test_calc.py".into(), content: TEST.into() });
    let patch = |old: &str, new: &str| {
        Some(Action::FilePatch {
            path: "calc.py".into(),
            old: old.into(),
            new: new.into(),
            replace_all: false,
        })
    };
    vec![
        write.clone(),
        None,
        write,
        patch("a * b", "a + b"),
        patch("a", "x"),
        patch("a - b", "a - b"),
        patch("a - b", "a + b"),
        shell("rm -rf ."),
        shell("python3 -m unittest"),
        shell("cat calc.py"),
    ]
}

/// The host's part: really does what the session has let through.
fn execute(action: &Action, reply: &Reply, folder: &Path) -> io::Result<String> {
    match action {
        Action::ReadFile { path } => fs::read_to_string(folder.join(path)),
        Action::WriteFile { path, content } => {
            fs::write(folder.join(path), content).map(|()| String::new())
        }
        Action::Shell { command: Command::Script(script) }
        | Action::RunTest { command: Command::Script(script) } => {
            let output =
                process::Command::new("bash").args(["-c", script]).current_dir(folder).output()?;
            let text =
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            if output.status.success() { Ok(text) } else { Err(io::Error::other(text)) }
        }
        _ => {
            for change in &reply.changes {
                match &change.content {
                    Some(content) => fs::write(&change.path, content)?,
                    None => fs::remove_file(&change.path)?,
                }
            }
            Ok(String::new())
        }
    }
}

/// Gives the status of each request.
fn run(folder: &Path) -> Result<Vec<Status>, Box<dyn Error>> {
    process::Command::new("git").args(["init", "-q"]).current_dir(folder).status()?;
    fs::write(folder.join("calc.py"), CALC)?;
    let mut session =
        Session::new(Policy::builtin(Profile::Session)?, Context::new(folder)?, Config::default())?;
    session.user_message("Add a test for add(), and make it pass.");
    println!("For the model's prompt: {}\n", session.instructions());

    let (mut steps, mut statuses) = (VecDeque::from(script()), Vec::new());
    while let Some(step) = steps.pop_front() {
        let Some(action) = step else {
            println!("The user approves the plan.");
            session.approve_plan();
            continue;
        };
        let mut reply = session.request(&Request::from(action.clone()));
        println!(
            "{} {}\n    {:?}: {}",
            action.tool(),
            action.subject(),
            reply.status,
            reply.reason
        );
        statuses.push(reply.status);
        if reply.status == Status::ApprovalRequired {
            println!("{}    The user approves.", reply.diff.unwrap_or_default());
            reply = session.resolve(reply.id, true, Scope::Once)?;
        }
        if reply.status == Status::Proceed {
            let result = execute(&action, &reply, folder);
            session.result(
                reply.id,
                result.is_ok(),
                &result.unwrap_or_else(|error| error.to_string()),
            )?;
        } else if let Some(retry) = reply.retry_as {
            // After the read that it was sent to make, a model comes back to its edit.
            if action.is_file_edit() {
                steps.push_front(Some(action));
            }
            steps.push_front(Some(retry.action));
        }
    }
    println!("\nTests passed since the last edit: {}", session.timeline(0).tests_passed_since_edit);
    Ok(statuses)
}

fn main() -> Result<(), Box<dyn Error>> {
    run(tempfile::tempdir()?.path()).map(drop)
}

#[test]
fn the_script_fixes_the_file() {
    use Status::{ApprovalRequired as Ask, Denied, Failed, Proceed, Repair};
    let folder = tempfile::tempdir().unwrap();
    let expected = [
        Denied, Ask, Failed, Failed, Repair, Repair, Proceed, Ask, Denied, Repair, Proceed, Repair,
        Proceed,
    ];
    assert_eq!(run(folder.path()).unwrap(), expected);
    assert_eq!(fs::read_to_string(folder.path().join("calc.py")).unwrap(), CALC.replace('-', "+"));
}
