from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Literal, TypeAlias, final

from ._verdicts import Decision, Effect, Lookup, Segment

__all__ = ["Error", "JsonSession", "LoadError", "Policy", "SessionError", "Verdict"]

_Path: TypeAlias = str | PathLike[str]
_Source: TypeAlias = _Path | bytes | bytearray

class Error(Exception): ...
class LoadError(Error): ...
class SessionError(Error): ...

@final
class Policy:
    @staticmethod
    def load(
        source: _Source, keys: _Source | Iterable[_Source], *, min_serial: int = 0
    ) -> Policy: ...
    @staticmethod
    def load_unsigned(source: _Source) -> Policy: ...
    @staticmethod
    def standard() -> Policy: ...
    @staticmethod
    def configured(*, command: _Path | None = None) -> Policy: ...
    def decide(
        self,
        command: str | Sequence[_Path],
        *,
        workspace: _Path | None = None,
        cwd: _Path | None = None,
        shell: Literal["bash", "zsh"] | None = None,
        disk: bool = True,
    ) -> Verdict: ...
    def decide_file(
        self,
        path: _Path,
        access: Literal["list", "read", "write", "replace", "delete"],
        *,
        workspace: _Path | None = None,
        cwd: _Path | None = None,
    ) -> Verdict: ...
    def lookup(self, argv: Sequence[_Path]) -> Lookup: ...

@final
class Verdict:
    @property
    def decision(self) -> Decision: ...
    @property
    def reason(self) -> str: ...
    @property
    def segments(self) -> tuple[Segment, ...]: ...
    @property
    def effect(self) -> Effect: ...
    @property
    def human_only(self) -> bool: ...
    @property
    def repair(self) -> str | None: ...
    def __bool__(self) -> bool: ...

@final
class JsonSession:
    def __new__(
        cls, policy: Policy | None, workspace: _Path, config: str, state: _Path | None
    ) -> JsonSession: ...
    def perform(self, op: str) -> str: ...
