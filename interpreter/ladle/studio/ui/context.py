"""What the parts of the page share."""

from collections.abc import Callable
from typing import NamedTuple

from nicegui import ui

from ladle.errors import LadleError
from ladle.studio.backend import Backend
from ladle.studio.document import RecipeDocument
from ladle.studio.worker import JobCancelledError, Worker


class Studio(NamedTuple):
    """The state of the server, which every tab shares."""

    document: RecipeDocument
    worker: Worker
    backend: Backend

    async def try_job[T](self, function: Callable[[Backend], T]) -> T | None:
        """Return the result of `function`. If it is cancelled, or fails with a notification, return None."""
        try:
            return await self.worker.submit(lambda: function(self.backend))
        except LadleError as error:
            show_error(error)
        except JobCancelledError:
            pass
        return None


def format_error(error: LadleError) -> str:
    """Return the causes and hints of `error`, without its location."""
    return "\n".join(line for member in (error, *error.others) for line in (member.cause, *member.hints))


def show_error(error: LadleError) -> None:
    ui.notify(format_error(error), type="negative", multi_line=True, close_button="Close", timeout=15_000)
