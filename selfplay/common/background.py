"""Work in a thread that can be left behind, which one of a ThreadPoolExecutor cannot."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Value = TypeVar("Value")


class Background(Future[Value]):
    def __init__(self, work: Callable[[], Value]) -> None:
        super().__init__()
        self.thread = threading.Thread(target=self._do, args=[work], daemon=True)
        self.thread.start()

    def _do(self, work: Callable[[], Value]) -> None:
        try:
            self.set_result(work())
        except BaseException as error:
            self.set_exception(error)
