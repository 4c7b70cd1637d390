"""An event loop for a place with no sockets and no threads."""

from __future__ import annotations

import asyncio
import time
from typing import Any


class _Selector:
    def select(self, timeout: float | None) -> list[Any]:
        if timeout is None:
            raise RuntimeError("every task waits for something that nothing will do")
        time.sleep(timeout)
        return []


class _Loop(asyncio.BaseEventLoop):
    _selector = _Selector()

    def _process_events(self, _: object) -> None: ...

    def _write_to_self(self) -> None: ...

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        future = self.create_future()
        try:
            future.set_result(func(*args))
        except Exception as error:
            future.set_exception(error)
        return future


_loop = _Loop()


def mend_asyncio(module: Any) -> None:
    module.DefaultEventLoopPolicy._loop_factory = _Loop


def run_to_end(awaitable: Any) -> Any:
    return _loop.run_until_complete(awaitable)
