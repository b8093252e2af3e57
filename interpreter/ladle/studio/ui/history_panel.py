"""The workspace's runs. Each version in one opens in the grid."""

from collections.abc import Awaitable, Callable
from functools import partial

from nicegui import ui

from ladle.formatting import format_count
from ladle.rendering.listings import describe_outcome, format_local_time
from ladle.storage.records import RunRecord, StepRecord
from ladle.studio.backend import Backend, Scope
from ladle.studio.grid_data import GridSource, get_previous_version
from ladle.studio.ui.context import Studio

_MAX_RUNS = 100
_MAX_STEPS = 500
_HINT = "Click a step to see its data as it was then."
_EMPTY_HINT = "No runs yet. Each time you press Run, its steps and data are kept here."


class HistoryPanel:
    def __init__(self, studio: Studio, open_version: Callable[[GridSource], Awaitable[None]]) -> None:
        self._studio = studio
        self._open_version = open_version
        self._container = ui.element().classes("history")

    async def refresh(self) -> None:
        runs = await self._studio.try_job(_list_runs) or []
        with self._container.clear():
            ui.label(_HINT if runs else _EMPTY_HINT).classes("muted")
            expansions = [self._add_run(run) for run in runs]
        if expansions:
            expansions[0].open()

    def _add_run(self, run: RunRecord) -> ui.expansion:
        caption = f"{format_local_time(run.started)} · {format_count(run.step_count, 'step')}"
        expansion = ui.expansion(f"Run {run.number}: {run.title}", caption=caption).props("dense duration=0")
        return expansion.on_value_change(partial(self._list_steps, expansion, run.number))

    async def _list_steps(self, expansion: ui.expansion, run_number: int) -> None:
        def describe_steps(backend: Backend) -> list[tuple[StepRecord, str]]:
            records = backend.session.catalog.list_steps(run_number)[:_MAX_STEPS]
            return [(record, "; ".join(describe_outcome(backend.session, record))) for record in records]

        steps = await self._studio.try_job(describe_steps) if expansion.value else None
        if steps is None or expansion.is_deleted:
            return
        with expansion.clear():
            for number, (record, outcome) in enumerate(steps, 1):
                version = record.output or record.selected
                with ui.element("button" if version else "div").classes("history-step") as row:
                    ui.label(str(number)).classes("muted")
                    with ui.element():
                        ui.label(record.sentence).classes("history-sentence")
                        ui.label(outcome).classes("muted")
                if version:
                    source = GridSource(Scope(run_number=run_number), version, get_previous_version([record]))
                    row.on("click", partial(self._open_version, source))


def _list_runs(backend: Backend) -> list[RunRecord]:
    backend.close_if_stale()
    return sorted(backend.session.catalog.list_runs(), key=lambda run: -run.number)[:_MAX_RUNS]
