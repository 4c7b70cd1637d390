"""A pool for a place with no threads: each job runs as it is submitted."""

from __future__ import annotations

from concurrent.futures import Executor, Future
from typing import Any


class ThreadPoolExecutor(Executor):
    def __init__(
        self, max_workers: int | None = None, thread_name_prefix: str = "", initializer: Any = None, initargs: Any = ()
    ) -> None:
        if initializer:
            initializer(*initargs)

    def submit(self, fn: Any, /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


def mend_concurrent_futures(module: Any) -> None:
    module.ThreadPoolExecutor = ThreadPoolExecutor
