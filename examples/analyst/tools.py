"""A tool as Strands Agents has it, with nothing added."""

import statistics

from strands import tool


@tool
def forecast(values: list[float], ahead: int = 1) -> dict[str, float]:
    """Continue a series along its linear trend.

    Args:
        values: The series, the oldest first.
        ahead: How many periods past the last.
    """
    slope, intercept = statistics.linear_regression(range(len(values)), values)
    return {"forecast": round(intercept + slope * (len(values) - 1 + ahead), 1), "per_period": round(slope, 1)}
