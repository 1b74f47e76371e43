"""The installed package. `execgate` must be on PATH, and EXECGATE_DATA hold the public data."""

import json
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from execgate import Change, LoadError, Policy, Session, SessionError

HERE = Path(__file__).resolve().parent
ARTIFACT = HERE / "../../../cli/tests/data/format-1.egp"
KEY = ARTIFACT.with_suffix(".pub")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (tmp_path / "ws").mkdir()
    monkeypatch.chdir(tmp_path / "ws")
    monkeypatch.setenv("HOME", str(tmp_path))


def test_every_public_command_gets_the_binarys_decision():
    lines = (Path(os.environ["EXECGATE_DATA"]) / "agent-commands.jsonl").read_bytes()
    argv = ["execgate", "check", "--batch"]
    expected = [
        json.loads(line) for line in subprocess.check_output(argv, input=lines).splitlines()
    ]
    policy = Policy.standard()
    verdicts = [policy.decide(json.loads(line)["cmd"]) for line in lines.splitlines()]
    assert len(verdicts) > 20_000
    assert [verdict.decision for verdict in verdicts] == [each["decision"] for each in expected]
    assert [len(verdict.segments) for verdict in verdicts] == [
        len(each["segments"]) for each in expected
    ]


def test_a_request_gets_the_ruling_that_hooks_get():
    for name in ["a", "keys/id", "private/a"]:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    Path("link").symlink_to("keys/id")
    rules, table = ARTIFACT.with_name("gate.rules"), ARTIFACT.with_name("gate.json")
    subprocess.run(["execgate", "compile", rules, "-o", "../gate.egp"], check=True)
    policy = Policy.load_unsigned("../gate.egp")
    accesses = {"read_file": "read", "list_dir": "list", "write_file": "write"}
    for expected, tool, subject in json.loads(table.read_text()):
        if tool == "shell":
            assert policy.decide(subject).decision == expected, subject
        else:
            assert policy.decide_file(subject, accesses[tool]).decision == expected, subject


def test_a_step_in_a_task_has_its_chain():
    Path("package.json").write_text('{"scripts": {"test": "git push"}}')
    (step,) = [it for it in Policy.standard().decide("npm test").segments if it.chain]
    assert (step.decision, step.chain[0].name, step.chain[0].line) == ("prompt", "test", 1)


def test_zsh_is_read_where_it_may_run():
    decisions = [Policy.standard().decide("echo >! ../a", shell=it) for it in ["bash", "zsh"]]
    assert list(map(bool, decisions)) == [True, False]


def test_without_the_disk_no_file_exists():
    Path("notes.md").write_text("unsaved")
    policy = Policy.standard()
    decisions = [policy.decide("rm notes.md", disk=it).decision for it in [True, False, True]]
    assert decisions == ["prompt", "allow", "prompt"]
    assert policy.decide("git push", disk=False).decision == "prompt"


def test_a_policy_loads_from_paths_or_bytes():
    for source, keys in [
        (ARTIFACT, [KEY]),
        (str(ARTIFACT), KEY.read_text()),
        (ARTIFACT.read_bytes(), [KEY.read_bytes()]),
    ]:
        assert repr(Policy.load(source, keys)) == "<execgate.Policy of 14 rules, serial 1>"
    damaged = ARTIFACT.read_bytes()[:-1] + b"?"
    for source, keys, serial, cause in [
        (ARTIFACT, [], 0, "key"),
        (ARTIFACT, KEY, 2, "serial"),
        (damaged, KEY, 0, "damaged|digest|corrupt"),
        ("missing.egp", KEY, 0, "missing.egp"),
        ("/dev/zero", KEY, 0, "no file"),
    ]:
        with pytest.raises(LoadError, match=cause):
            Policy.load(source, keys, min_serial=serial)
    with pytest.raises(TypeError):
        Policy.load(ARTIFACT, None)


def test_a_verdict_explains_itself():
    policy = Policy.load_unsigned(ARTIFACT)
    verdict = policy.decide("ls && git push origin -f")
    assert (verdict.decision, bool(verdict), verdict.effect) == ("forbidden", False, "run")
    assert verdict.segments[1].words == ("git", "push", "origin", "-f")
    assert verdict.segments[1].rules[0].justification in repr(verdict)
    assert policy.decide(("git", "status")) and policy.decide("cargo test")
    assert not policy.decide("cargo test", workspace="/srv", cwd="/tmp")
    assert policy.decide_file(Path("~/.ssh/id"), "read").decision == "prompt"
    assert policy.lookup(["git", "push", "a"]).matches[0].prefix == ("git", "push")


def test_no_input_aborts():
    class Endless(list):
        def __len__(self):
            return 1 << 60

    policy = Policy.standard()
    for command in ["(" * 1_000_000, "a\0b", "x" * 9_000_000, [], Endless(["\0"])]:
        assert not policy.decide(command) and policy.decide(command).reason
    for command, error in [
        (None, TypeError),
        (b"ls", TypeError),
        ([1], TypeError),
        ("\ud800", UnicodeError),
    ]:
        with pytest.raises(error):
            policy.decide(command)


def test_a_deep_script_needs_no_deep_stack():
    verdicts = []
    script = "echo " + "$(echo " * 195 + ")" * 195
    usual = threading.stack_size(128 * 1024)
    thread = threading.Thread(target=lambda: verdicts.append(Policy.standard().decide(script)))
    thread.start()
    threading.stack_size(usual)
    thread.join()
    assert [verdict.decision for verdict in verdicts] == [Policy.standard().decide(script).decision]


def test_paths_and_raw_output_are_taken_as_subprocess_takes_them():
    assert Policy.standard().decide(["cat", Path(".env")]).decision == "prompt"
    session = Session(".")
    session.user_message("a\udcff")
    session.result(session.request("shell", command="ls").id, True, b"\xff")
    with pytest.raises(TypeError, match="bytes"):
        session.request("shell", command=b"ls")


def test_a_session_patches_and_resumes():
    Path("f").write_bytes(b"a\r\n")
    session = Session(".", config={"approval": "on-request"}, state="../state")
    assert session.request("write_file", path="g", content="").stop == "plan_mode"
    session.approve_plan()
    patch = {"tool": "file_patch", "path": Path("f"), "old": "a", "new": "b\nc"}
    session.result(session.request(**session.request(**patch).retry_as).id, True, "\udcff")
    resumed = Session(".", config={"approval": "on-request"}, state="../state")
    assert resumed.request(**patch).changes == (Change(os.path.abspath("f"), "b\r\nc\r\n"),)
    for call in [
        lambda: session.result(99, True),
        lambda: session.request("dance"),
        lambda: Session(".", config={"a": 1}),
    ]:
        with pytest.raises(SessionError):
            call()


def test_a_review_releases_the_gil_and_can_be_stopped():
    class Reviewer(BaseHTTPRequestHandler):
        # It runs in this interpreter, so it could not answer if the GIL were held.
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            if act := acts.pop(0):
                return act(), self.rfile.read()
            answer = {
                "risk_level": "low",
                "user_authorization": "low",
                "outcome": "allow",
                "rationale": "a",
            }
            reply = {
                "choices": [{"finish_reason": "stop", "message": {"content": json.dumps(answer)}}]
            }
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(reply).encode())

    server = ThreadingHTTPServer(("127.0.0.1", 0), Reviewer)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    guardian = {"api": "openai-chat", "url": f"http://127.0.0.1:{server.server_port}", "model": "m"}
    session = Session(".", config={"approval": "on-request", "guardian": guardian})
    session.approve_plan()
    acts = [None, session.cancel, lambda: os.kill(os.getpid(), signal.SIGINT)]
    assert session.request("shell", command="git push").review["status"] == "approved"
    assert session.request("shell", command="git push").stop == "cancelled"
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        session.request("shell", command="git push")
    assert session.timeline()["pending"] is None


def test_the_example_runs():
    lines = subprocess.check_output(
        [sys.executable, HERE / "../examples/agent.py"], text=True
    ).splitlines()
    assert [line.split(": ")[1] for line in lines] == [
        "approval_required",
        "repair",
        "proceed",
        "denied",
    ]


def test_the_configuration_is_loaded_with_each_workspaces_own_rules(tmp_path):
    for folder, name in [(".config/execgate", "mine"), ("other/.execgate", "ls")]:
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "a.rules").write_text(f"prefix_rule(['{name}'], 'forbidden')")
    policy, other = Policy.configured(), tmp_path / "other"
    verdicts = [policy.decide("mine"), policy.decide("ls"), policy.decide("ls", workspace=other)]
    assert [it.decision for it in verdicts] == ["forbidden", "allow", "forbidden"]
    assert policy.decide("rm ~/.config/execgate/a.rules").decision == "forbidden"
    assert Session(other, policy=policy).request("shell", command="ls").stop == "plan_mode"
    with pytest.raises(LoadError, match="missing"):
        Policy.configured(command="missing")


def test_parallel_calls_keep_their_own_ids():
    session = Session(".", config={"preset": "minimal", "tools": ["shell"]})
    assert [tool["name"] for tool in session.tools()] == ["shell"]
    first, second = (session.request("shell", command="./tool", call_id=it) for it in "ab")
    assert session.resolve(second.id, True).call_id == "b"
    assert "Use make." in session.resolve(first.id, False, message="Use make.").reason
    session.set_approval_mode("never")
    assert session.request("shell", command="./tool").status == "denied"
