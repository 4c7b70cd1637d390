"""What a script can import to be an agenthost plugin.

Every instance pays for what these modules import, so they import little, and late.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

config: dict[str, Any] = {}
"""The entry's config table."""

_hooks: dict[str, tuple[Callable[..., Any], bool, dict[str, Any]]] = {}


class Tool:
    """A function that the model can call. It can still be called as it was."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.__wrapped__, self.options = function, options
        self.__name__ = getattr(function, "__name__", type(function).__name__)
        self.__doc__ = function.__doc__
        self.tool_name: str = options.get("name") or self.__name__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Tool:
        return self if instance is None else Tool(self.__wrapped__.__get__(instance, owner), self.options)


def tool(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Marks a tool. The options are name, description, inputSchema, context and effect."""
    return (lambda later: Tool(later, options)) if function is None else Tool(function, options)


def observe(hook: str, **only: Any) -> Callable[..., Any]:
    """Has a function called at a hook. The keywords are those of a filter."""
    return _subscriber(hook, False, only)


def modify(hook: str, **only: Any) -> Callable[..., Any]:
    """Is like observe, but what the function returns is the reply."""
    return _subscriber(hook, True, only)


def _subscriber(hook: str, modifies: bool, only: dict[str, Any]) -> Callable[..., Any]:
    if not isinstance(hook, str):
        raise TypeError('name the hook, as in @observe("after_tool")')

    def subscribe(function: Callable[..., Any]) -> Callable[..., Any]:
        if hook in _hooks:
            raise ValueError(f"two functions handle {hook}; have one call the other")
        _hooks[hook] = (function, modifies, only)
        return function

    return subscribe
