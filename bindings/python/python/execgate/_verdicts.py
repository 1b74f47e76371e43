"""The details of verdicts and lookups, made from the runtime's JSON."""

import json
from dataclasses import dataclass
from typing import Any, Literal

Decision = Literal["allow", "unmatched", "prompt", "forbidden"]
Effect = Literal["read", "write", "run"]


@dataclass(frozen=True)
class Rule:
    """A rule, and where it bears on a segment, how."""

    decision: Decision
    rule: str
    file: str
    line: int
    justification: str | None = None
    layer: int = 0
    match: Literal["literal", "respelled", "path", "possible"] | None = None
    detail: str | None = None
    name: str | None = None
    advice: str | None = None
    tool: str | None = None


@dataclass(frozen=True)
class Link:
    """One place on the way into a script or a task. Inline code has no `file`."""

    line: int
    text: str
    file: str | None = None
    name: str | None = None


@dataclass(frozen=True)
class Segment:
    """One thing that a script does, decided alone. `span` counts UTF-8 bytes."""

    kind: Literal["command", "write", "read", "variable", "unreadable"]
    text: str
    decision: Decision
    human_only: bool
    effect: Effect
    span: tuple[int, int]
    words: tuple[str, ...]
    writes: tuple[str, ...]
    rules: tuple[Rule, ...]
    launcher: str | None = None
    reason: str | None = None
    near_miss: Rule | None = None
    chain: tuple[Link, ...] = ()


@dataclass(frozen=True)
class Details:
    decision: Decision
    human_only: bool
    effect: Effect
    reason: str
    segments: tuple[Segment, ...]
    repair: str | None = None


@dataclass(frozen=True)
class Match:
    """A rule whose pattern is a prefix of an argv."""

    rule: Rule
    prefix: tuple[str, ...]


@dataclass(frozen=True)
class Lookup:
    """Codex's word-for-word answer."""

    decision: Decision
    matches: tuple[Match, ...]


def _segment(fields: dict[str, Any]) -> Segment:
    fields |= {name: tuple(fields[name]) for name in ("span", "words", "writes")}
    fields["rules"] = tuple(Rule(**rule) for rule in fields["rules"])
    fields["chain"] = tuple(Link(**link) for link in fields.get("chain", ()))
    if "near_miss" in fields:
        fields["near_miss"] = Rule(**fields["near_miss"])
    return Segment(**fields)


def details(text: str) -> Details:
    fields = json.loads(text)
    return Details(**fields | {"segments": tuple(map(_segment, fields["segments"]))})


def lookup(text: str) -> Lookup:
    fields = json.loads(text)
    matches = (Match(Rule(**found["rule"]), tuple(found["prefix"])) for found in fields["matches"])
    return Lookup(fields["decision"], tuple(matches))
