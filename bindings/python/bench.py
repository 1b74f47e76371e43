"""Times `decide(…).decision` beside tree-sitter-bash only parsing: bench.py CORPUS [ARTIFACT…]"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import tree_sitter
import tree_sitter_bash
from execgate import Policy

with open(sys.argv[1]) as corpus:
    commands: list[str] = [json.loads(line)["cmd"] for line in corpus]
encoded = [command.encode() for command in commands]
parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
policies = {"std/standard": Policy.standard()}
policies |= {Path(path).name: Policy.load_unsigned(path) for path in sys.argv[2:]}


def parse_all() -> None:
    for command in encoded:
        parser.parse(command)


def decide_all(policy: Policy, workspace: str | None, disk: bool) -> None:
    for command in commands:
        _ = policy.decide(command, workspace=workspace, shell="bash", disk=disk).decision


def microseconds(work: Callable[..., None], *arguments: object) -> float:
    times = []
    for _ in range(9):
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return sorted(times)[4] / len(commands) * 1e6


with tempfile.TemporaryDirectory() as workspace:
    os.chdir(workspace)
    baseline = microseconds(parse_all)
    for name, policy in policies.items():
        for how, named, disk in [
            ("disk off", workspace, False),
            ("disk off, in the current folder", None, False),
            ("disk on", workspace, True),
        ]:
            own = microseconds(decide_all, policy, named, disk)
            times = f"{baseline:.2f} µs / {name}, {how} {own:.2f} µs"
            print(f"ratio {baseline / own:.2f}{'' if disk else ' (at least 5)'}: {times}")
