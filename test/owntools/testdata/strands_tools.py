"""Tools whose specs and results must be the same here and in Strands, which runs this file as a program."""

import datetime
import enum
import json
import uuid
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Optional

from strands import Agent, ToolContext, tool


class Unit(enum.Enum):
    """How to measure."""

    CELSIUS = "c"
    FAHRENHEIT = "f"


@dataclass
class Stop:
    city: str
    nights: int = 1
    tags: list[str] = field(default_factory=list)


@tool
def weather(city: str, days: int = 3, exact: bool = False, rate: float = 0.5) -> dict[str, Any]:
    """Get the forecast.

    A second paragraph.

    Args:
        city: Its name, such as: Osaka.
        days (int, optional): How many days,
            counted from today.
        rate: A share.

    Returns:
        The forecast.
    """
    return {"city": city, "days": days, "exact": exact, "rate": rate, "none": None}


@tool
def 天気(都市: str, 日数: Optional[int] = None) -> str:  # noqa: UP045 (as people write it)
    """都市の天気を調べる。

    Args:
        都市: 都市の名前（例：東京）
        日数: 何日先まで
    """
    return f"{都市}は晴れ{日数}"


@tool(name="plan_trip", description="Plan it.")
def plan(
    stops: list[Stop],
    mode: Literal["rail", "air"],
    only: Literal[1],
    note: str | None,
    either: int | str = 1,
    unit: Unit = Unit.CELSIUS,
    start: datetime.date | None = None,
    key: uuid.UUID | None = None,
    prices: dict[str, float] | None = None,
    rows: list[dict[str, Any]] | None = None,
    pair: tuple[int, str] = (1, "a"),
    seen: set[int] | None = None,
    anything: Any = None,
    hint: Annotated[str, "From the annotation."] = "",
    **rest: Any,
) -> list[Any]:
    return [len(stops), mode, note, unit.name, start and start.year, isinstance(pair, tuple)]


@tool
def sphinx(a: int, b: str) -> int:
    """Add.

    :param a: The first.
    :param str b: The second.
    :returns: The sum.
    """
    return a + len(b)


@tool
def numpy(a: int) -> None:
    """Nothing.

    Parameters
    ----------
    a : int
        The only one.
    """


@tool(context=True)
async def progress(tool_context: ToolContext) -> AsyncIterator[Any]:
    """Yield twice."""
    yield "half"
    yield {"status": "error", "content": [{"text": tool_context.tool_use["name"]}]}


CALLS = {
    "weather": {"city": "大阪", "rate": 2},
    "plan_trip": {
        "stops": [{"city": "Nara"}],
        "mode": "rail",
        "only": 1,
        "note": None,
        "unit": "f",
        "start": "2026-05-01",
    },
    "sphinx": {"a": 1152921504606846979, "b": ""},
    "numpy": {"a": 1},
    "progress": {},
}

if __name__ == "__main__":
    agent = Agent(tools=[weather, plan, sphinx, numpy, progress], callback_handler=None)
    results = {name: {"input": given, **getattr(agent.tool, name)(**given)} for name, given in CALLS.items()}
    specs = [each.tool_spec for each in (weather, 天気, plan, sphinx, numpy, progress)]
    print(json.dumps({"specs": specs, "results": results}))
