"""Writes out what a script leaves in open files. CPython does that when it exits, which here it never does."""

from __future__ import annotations

import builtins
import io
from _weakref import ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_open = io.open
_writing: set[ref[Any]] = set()


class _Open:
    """Unlike a function, it is not bound by a class that keeps it."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        file = _open(*args, **kwargs)
        if file.writable():
            _writing.add(ref(file, _writing.discard))
        return file

    def __getattr__(self, name: str) -> Any:
        return getattr(_open, name)


def watch() -> None:
    vars(builtins)["open"] = vars(io)["open"] = _Open()


def flush() -> None:
    for reference in list(_writing):
        try:
            if file := reference():
                file.flush()
        except ValueError:  # it is closed, or detached
            _writing.discard(reference)
