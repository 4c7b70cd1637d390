"""Finds a script's tools, and calls them."""

from __future__ import annotations

import sys

import agenthost
from agenthost import Tool

from . import _imports
from ._call import Call, ToolContext
from ._channel import base64, dumps, loads_with_digits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

_Function = type(lambda: 0)
_REPLY_KEYS = {"status", "content", "toolUseId"}


def find(script: ModuleType) -> dict[str, Tool]:
    """Those that the script marks or gives to an agent; failing that, its public functions."""
    names = vars(script)
    tools = [value for value in names.values() if isinstance(value, Tool)] + _of_module(script)
    for given in _imports.given_to_agents:
        if isinstance(given, type(sys)):
            tools += [value for value in vars(given).values() if isinstance(value, Tool)] + _of_module(given)
        elif isinstance(given, Tool):
            tools.append(given)
        elif hasattr(type(given), "standing_in") or not callable(given):
            raise TypeError(
                f"{given!r}, among an agent's tools, cannot run in the sandbox; see [[mcp]] and [[subagent]]"
            )
        else:
            tools.append(Tool(given, {}))
    if not _imports.given_to_agents:
        tools += [tool for value in names.values() for tool in _methods_of(value)]
    if not tools:
        hooks = [function for function, _, _ in agenthost._hooks.values()]
        for name in names.get("__all__", names):
            value = names[name]
            if not isinstance(_innermost(value), _Function) or name[0] == "_" or name == "main" or value in hooks:
                continue
            if "__all__" in names or value.__module__ == script.__name__ and not hooks:
                tools.append(Tool(value, {"name": name}))
    by_name: dict[str, Tool] = {}
    for tool in tools:
        if by_name.setdefault(tool.tool_name, tool).__wrapped__ != tool.__wrapped__:
            raise ValueError(f"two tools are named {tool.tool_name}")
    return by_name


def _methods_of(instance: Any) -> list[Tool]:
    classes = [vars(kind) for kind in type(instance).__mro__ if kind.__module__ != "builtins"]
    return [getattr(instance, name) for members in classes for name in members if isinstance(members[name], Tool)]


def _of_module(module: ModuleType) -> list[Tool]:
    spec = vars(module).get("TOOL_SPEC")
    return [Tool(getattr(module, spec["name"]), {**spec, "takes_tool_use": True})] if spec else []


def _innermost(function: Any) -> Any:
    while "__wrapped__" in getattr(function, "__dict__", ()):
        function = function.__wrapped__
    return getattr(function, "__func__", function)


def code_of(function: Any) -> Any:
    return getattr(_innermost(function), "__code__", None)


def injected(tool: Tool) -> list[str]:
    """Names the parameters that the framework fills in, not the model."""
    code, context = code_of(tool), tool.options.get("context")
    annotations = getattr(_innermost(tool), "__annotations__", {})
    return [
        name
        for name in (code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if code else ())
        if name in ("tool_context", context)
        or (name == "agent" and tool.options.get("strands"))
        or "ToolContext" in str(annotations.get(name))
    ]


def run(tool: Tool, call: Call, received: str) -> Any:
    context, arguments = ToolContext(call), dict(call["tool"]["input"])
    if tool.options.get("takes_tool_use"):
        return finished(tool(context.tool_use, agent=context.agent))
    code, special = code_of(tool), injected(tool)
    annotations = getattr(_innermost(tool), "__annotations__", {})
    if any(annotations.get(name, str) not in (str, bool, "str", "bool", type(v)) for name, v in arguments.items()):
        from ._values import typed_arguments

        digits: dict[int, str] = {}
        if "decimal" in sys.modules:  # a Decimal must not pass through a float
            fields, digits = loads_with_digits(received)
            arguments = fields["tool"]["input"]
        arguments = typed_arguments(_innermost(tool), arguments, special, digits)
    if code and not code.co_flags & 0x08:  # with no **kwargs
        names = [name for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if name not in special]
        if unknown := [name for name in arguments if name not in names]:
            raise TypeError(f"there is no parameter {unknown[0]}; there are: {', '.join(names) or 'none'}")
    arguments.update({name: context.agent if name == "agent" else context for name in special})
    leading = code.co_varnames[: code.co_posonlyargcount] if code else ()
    return finished(tool(*[arguments.pop(name) for name in leading if name in arguments], **arguments))


def finished(result: Any) -> Any:
    """Runs what async def has returned. Of a generator, the last value counts."""
    code = getattr(result, "cr_code", None) or getattr(result, "ag_code", None)
    if hasattr(type(result), "__anext__"):
        result = _last(result)
    if not hasattr(type(result), "__await__"):
        return result
    if "asyncio" in sys.modules or (code and "asyncio" in code.co_names):  # it takes a second to import
        __import__("asyncio")  # first, as that has _asyncio mend it
        from ._asyncio import run_to_end

        return run_to_end(result)
    steps = result.__await__()
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


async def _last(generator: Any) -> Any:
    return [None, *[value async for value in generator]][-1]


def reply_of(result: Any) -> dict[str, Any]:
    is_dict = isinstance(result, dict)
    failed = is_dict and isinstance(result.get("status"), str) and result["status"] == "error"
    # An API's record may have a status and a content too, and must keep its other fields.
    is_reply = is_dict and result.get("status") in ("success", "error") and result.keys() <= _REPLY_KEYS
    parts = result.get("content") if is_reply else None
    if isinstance(parts, list) and all(isinstance(part, dict) and len(part) == 1 for part in parts):
        return {"content": [_block(part) for part in parts], "is_error": failed}
    return {"content": [_block({"text": result})], "is_error": failed}


def _block(part: dict[str, Any]) -> dict[str, Any]:
    for kind in ("image", "document"):
        if kind in part:
            media = part[kind]
            data = base64(media["source"]["bytes"])
            return {"type": kind, "format": media["format"], "name": media.get("name", ""), "data": data}
    value = part.get("text", part.get("json", part))
    try:
        return {"type": "text", "text": value if isinstance(value, str) else dumps(value, spaced=True)}
    except (TypeError, ValueError):
        return {"type": "text", "text": str(value)}
