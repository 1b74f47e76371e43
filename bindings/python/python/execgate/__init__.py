"""Decides which shell commands and edits a coding agent may make."""

from ._native import Error, LoadError, Policy, SessionError, Verdict
from ._session import Change, Reply, Session
from ._verdicts import Decision, Effect, Link, Lookup, Match, Rule, Segment

__all__ = [
    "Change",
    "Decision",
    "Effect",
    "Error",
    "Link",
    "LoadError",
    "Lookup",
    "Match",
    "Policy",
    "Reply",
    "Rule",
    "Segment",
    "Session",
    "SessionError",
    "Verdict",
]
