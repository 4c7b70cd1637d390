"""Loads the script, with stand-ins for the frameworks that it was written for."""

from __future__ import annotations

import sys
import time
from _frozen_importlib import ModuleSpec, module_from_spec
from _frozen_importlib_external import PathFinder, SourceFileLoader, spec_from_file_location

import agenthost

from ._call import ToolContext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

FOLDER = "/dev/script"
PACKAGE = "_script"  # so that relative imports work too

compiled: dict[str, bytes] = {}
given_to_agents: list[Any] = []

# A module that needs mending once it is imported, and the module of ours whose function of that name does it.
_MENDS = {
    "asyncio": "_asyncio",
    "concurrent.futures": "_futures",
    "http.client": "_http",
    "requests.adapters": "_http",
    "httpx": "_http",
    "zoneinfo": "",
}
_importing = False


def load(file: str) -> ModuleType:
    global _importing
    if FOLDER not in sys.path:
        sys.path[:] = [FOLDER, *sys.path, *(f"{FOLDER}/{name}" for name in ("packages", "vendor", "lib"))]
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder())
        sys.modules[PACKAGE] = type(sys)(PACKAGE)
        sys.modules[PACKAGE].__path__ = [FOLDER]
        loader: Any = SourceFileLoader
        loader.set_data = lambda _, path, data, **__: compiled.update({path: bytes(data)})
        vars(time).update(sleep=_sleep)
    agenthost._hooks.clear()
    stem = file.rpartition(".")[0].replace(".", "_")
    name, path = f"{PACKAGE}.{stem}", f"{FOLDER}/{file}"
    spec: Any = spec_from_file_location(name, "/" + file, loader=SourceFileLoader(name, path))
    script = sys.modules[name] = module_from_spec(spec)
    if stem not in sys.stdlib_module_names:
        sys.modules.setdefault(stem, script)
    _importing = True
    try:
        spec.loader.exec_module(script)
    finally:
        _importing = False
    return script


def _sleep(seconds: float) -> None:
    """Python's own sleeps until a time of day, which the runtime cannot do."""
    import select

    if seconds:
        select.select([], [], [], seconds)


class _Finder:
    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        if (name + ".").startswith(("strands.", "google.adk.", "google.genai.")):
            return ModuleSpec(name, _StandInLoader(), is_package=True)  # type: ignore[arg-type]
        spec: Any = PathFinder.find_spec(name, path)
        if spec is None:
            return ModuleSpec(name, None, is_package=True) if name == "google" else None
        if name in _MENDS:
            spec.loader = _Mending(spec.loader)
        elif (spec.origin or "").rpartition("/")[0] == FOLDER:
            spec.origin = spec.origin.removeprefix(FOLDER)  # files beside it are then found among the grants
        return spec  # type: ignore[no-any-return]


class _Mending:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        if module.__name__ == "zoneinfo":
            module.reset_tzpath(["/dev/zoneinfo"])
            return
        mender = __import__("agenthost." + _MENDS[module.__name__], fromlist=["*"])
        getattr(mender, "mend_" + module.__name__.replace(".", "_"))(module)


class _StandInType(type):
    """Any name of a framework: it can be imported, subclassed, indexed and called."""

    standing_in = True

    def __getattr__(cls, name: str) -> Any:
        return _stand_in(name)

    def __getitem__(cls, _: object) -> Any:
        return cls


class _StandIn(metaclass=_StandInType):
    def __init__(self, *_: Any, tools: Any = None, **__: Any) -> None:
        if _importing:
            given_to_agents.extend(tools or ())

    def __getattr__(self, name: str) -> Any:
        return _stand_in(name)()

    def __repr__(self) -> str:
        return type(self).__name__

    def __call__(self, *_: Any, **__: Any) -> Any:
        if _importing:  # a file may go on to run its own agent
            return self
        raise RuntimeError("Strands and ADK do not run in the sandbox; for an agent as a tool, use [[subagent]]")


def _stand_in(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    if name == "tool":
        return lambda func=None, **options: agenthost.tool(func, strands=True, **options)
    if name in ("FunctionTool", "LongRunningFunctionTool"):
        return _function_tool
    return ToolContext if name == "ToolContext" else _StandInType(name, (_StandIn,), {})


def _function_tool(func: Any, require_confirmation: Any = False) -> Any:
    if require_confirmation:
        raise TypeError("require_confirmation would be ignored; remove it, and have builtin:approval ask for this tool")
    return agenthost.tool(func)


class _StandInLoader:
    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _stand_in
