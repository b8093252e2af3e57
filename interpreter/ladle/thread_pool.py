"""Thread pools that cost no start-up time: `concurrent.futures` takes a tenth of `ladle log` to import."""

from collections.abc import Callable, Iterable
from itertools import chain, islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor


def map_in_threads[T, R](function: Callable[[T], R], items: Iterable[T], max_threads: int) -> list[R]:
    """Return `function` of each of `items`, in order. Few are held at a time, and a single item starts no thread."""
    remaining_items = iter(items)
    first_items = list(islice(remaining_items, 2))
    if len(first_items) <= 1:
        return list(map(function, first_items))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(max_threads) as executor:
        return list(executor.map(function, chain(first_items, remaining_items), buffersize=2 * max_threads))


class LazyThreadPool:
    """A `ThreadPoolExecutor` that is created for its first task."""

    def __init__(self, max_threads: int) -> None:
        self._max_threads = max_threads
        self._executor: ThreadPoolExecutor | None = None

    def submit[**P, T](self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        if self._executor is None:
            from concurrent.futures import ThreadPoolExecutor

            self._executor = ThreadPoolExecutor(self._max_threads)
        return self._executor.submit(function, *args, **kwargs)

    def shutdown(self, *, cancel_futures: bool) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=cancel_futures)
