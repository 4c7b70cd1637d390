"""Words an exception for whoever must mend its cause."""

from __future__ import annotations

import os
import traceback

from ._imports import FOLDER

_MAX_FRAMES = 5
_NO_NATIVE_CODE = "the sandbox cannot run native code. Use a pure-Python package, or serve this tool through [[mcp]]"
_NATIVE = "numpy pandas scipy sklearn torch matplotlib PIL cv2 lxml pydantic pydantic_core psycopg2 cryptography polars"
_DISTRIBUTIONS = {
    "yaml": "pyyaml",
    "bs4": "beautifulsoup4",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
    "strands_tools": "strands-agents-tools",
}


def explain(error: BaseException) -> str:
    lines = ["".join(traceback.format_exception_only(error)).strip().replace(FOLDER + "/", "")]
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith((FOLDER, "<code>"))
    ]
    frames = [frame for frame in frames if frame.filename != FOLDER + "/run_code.py"]
    for frame in reversed(frames if len(frames) <= _MAX_FRAMES else [frames[0], *frames[1 - _MAX_FRAMES :]]):
        lines.append(
            f"  at {frame.filename.removeprefix(FOLDER + '/')}, line {frame.lineno}: {(frame.line or '')[:200]}"
        )
    by_model = any(frame.filename == "<code>" for frame in frames)
    if advice := _advice(error, by_model):
        lines.append(advice + ".")
    return "\n".join(lines)


def _advice(error: BaseException, by_model: bool) -> str:
    if isinstance(error, ModuleNotFoundError):
        return "Only the standard library is here" if by_model else _missing(error.name or "")
    if isinstance(error, ImportError) and error.name and _has_native_code(error.name.partition(".")[0]):
        return f"{error.name} may need its native part: {_NO_NATIVE_CODE}"
    if isinstance(error, MemoryError):
        return "It ran out of memory, which the entry's memory key limits"
    if isinstance(error, (FileNotFoundError, PermissionError)):
        if by_model:
            return "The files in /artifacts are: " + (", ".join(os.listdir("/artifacts")[-20:]) or "none")
        return (
            'A script sees only the folders granted to it: with allow = { read = { "/data" = "./data" } }, data/x.csv'
        )
    if isinstance(error, OSError) and error.errno in (52, 58) or "can't start new thread" in str(error):
        return "The sandbox has no threads, sockets or processes. HTTP works, and [[command]] runs a program"
    return ""


def _missing(name: str) -> str:
    package = name.partition(".")[0]
    if package in ("ssl", "_ssl"):
        return "The host makes HTTPS requests itself, so remove the use of ssl"
    if package in __import__("sys").stdlib_module_names:
        return "This part of the standard library is not in the sandbox; if the tool needs it, serve it through [[mcp]]"
    if package in _NATIVE.split() or _has_native_code(package):
        return f"{package} is a native package, and {_NO_NATIVE_CODE}"
    distribution = _DISTRIBUTIONS.get(package, package)
    return f"If it is pure Python, install it beside the script, with: pip install --target packages {distribution}"


def _has_native_code(package: str) -> bool:
    folders = [f"{FOLDER}/{folder}{package}" for folder in ("", "packages/", "vendor/", "lib/")]
    return any(
        file.endswith((".so", ".pyd")) for folder in folders for _, _, files in os.walk(folder) for file in files
    )
