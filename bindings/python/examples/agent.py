"""An agent's loop that gates each tool call. A list stands in for the model."""

import subprocess
import tempfile
from pathlib import Path
from typing import Any

from execgate import Session

CALLS: list[dict[str, Any]] = [
    {"tool": "write_file", "path": "notes.txt", "content": "hello\n"},
    {"tool": "shell", "command": "cat notes.txt"},
    {"tool": "shell", "command": "wc -l notes.txt && rm -rf ."},
]


def execute(call: dict[str, Any], folder: Path) -> str:
    if call["tool"] == "shell":
        return subprocess.check_output(["bash", "-c", call["command"]], cwd=folder, text=True)
    if call["tool"] == "write_file":
        (folder / call["path"]).write_text(call["content"])
    return str((folder / call["path"]).read_text())


with tempfile.TemporaryDirectory() as folder:
    session = Session(folder)
    session.approve_plan()
    while CALLS:
        call = CALLS.pop(0)
        reply = session.request(**call)
        print(f"{call['tool']}: {reply.status}: {reply.reason}")
        if reply.status == "approval_required":
            reply = session.resolve(reply.id, approve=True)  # Ask your user here.
        if reply.status == "proceed":
            session.result(reply.id, ok=True, output=execute(call, Path(folder)))
        elif reply.retry_as:
            CALLS.insert(0, reply.retry_as)
