"""Reads a docstring in the style of Google, NumPy or Sphinx."""

from __future__ import annotations

import inspect
import re

_ARGUMENTS = re.compile(r"(args|arguments|parameters|params?)\s*[:：]", re.IGNORECASE)
_OTHER = re.compile(
    r"(returns?|yields?|raises?|except|exceptions|examples?|notes?|see ?also|references|ref)[:：]", re.IGNORECASE
)


def summary(docstring: str) -> str:
    """Returns all but the section on arguments, which ends where Strands ends it."""
    kept, skipping = [], False
    for line in docstring.splitlines():
        skipping = bool(_ARGUMENTS.match(line.strip())) or (skipping and not _OTHER.match(line.strip()))
        if not skipping:
            kept.append(line)
    return "\n".join(kept).strip()


def argument(docstring: str, name: str) -> str:
    """Returns what is said of one, under a heading in any language."""
    name = re.escape(name)
    rest = r"(?P<text>.*(?:\n+(?P=indent)[ \t　]+.*)*)"
    for start in (
        rf":param (?:[^:\n]+ )?{name}:",
        rf"{name}(?: +:.*)?(?=\n)",
        rf"(?:[-*] )?{name}\s*(?:[(（].*?[)）]\s*)?[:：]",
    ):
        section = _ARGUMENTS.search(docstring)
        pattern = re.compile(r"^(?P<indent>[ \t　]*)" + start + rest, re.MULTILINE)
        if found := pattern.search(docstring, section.end() if section else 0) or pattern.search(docstring):
            first, _, more = found["text"].partition("\n")
            if text := (first.strip() + "\n" + inspect.cleandoc("\n" + more)).strip():
                return text
    return ""
