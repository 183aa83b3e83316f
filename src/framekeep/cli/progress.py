"""A sweep's progress on standard error: a live table on a terminal, and plain lines elsewhere."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from framekeep.cli.output import say
from framekeep.evaluation.report import words
from framekeep.evaluation.sweep.execute import SweepStatus
from framekeep.evaluation.sweep.plan import SweepPlan
from framekeep.evaluation.sweep.progress import Progress, Watcher
from framekeep.memory.schema import EndEvent, RetryEvent

_HEARTBEAT_SECONDS = 30
_COLUMNS = ("levels", "actions", "context", "tokens", "cost", "retries")


@contextlib.contextmanager
def showing(plan: SweepPlan) -> Iterator[Callable[[SweepStatus], None]]:
    view = _SweepView(plan)
    display = _table(view) if sys.stderr.isatty() else contextlib.nullcontext(_Lines(view).show)
    try:
        with display as show:
            yield show
    except KeyboardInterrupt:
        for line in view.cut_short():
            say(line)
        raise


@contextlib.contextmanager
def _table(view: "_SweepView") -> Iterator[Callable[[SweepStatus], None]]:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.table import Column, Table
    from rich.text import Text

    def show(status: SweepStatus) -> None:
        for line in view.update(status):
            live.console.print(Text(words.printable(line)), soft_wrap=True)
        figures = [Column(name, justify="right", no_wrap=True) for name in _COLUMNS]
        table = Table("run", *figures, "", box=None, pad_edge=False)
        for name, progress in list(view.playing().items())[: live.console.height - 4]:
            cells = [name, *_cells(progress).values(), _waiting(progress)]
            table.add_row(*(Text(words.printable(cell)) for cell in cells))
        live.update(Group(table, Text(view.totals(), style="dim")), refresh=True)

    console = Console(stderr=True)
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield show


class _SweepView:
    def __init__(self, plan: SweepPlan) -> None:
        self._plan = plan
        self._watcher = Watcher()
        self._began = time.time()
        self._status = SweepStatus((), {}, 0.0)
        self._ended = 0

    def playing(self) -> dict[str, Progress]:
        seen = {name: self._watcher.read(self._plan.out / name) for name in self._status.playing}
        return {name: now for name, now in seen.items() if now}

    def update(self, status: SweepStatus) -> Iterator[str]:
        """Take the newest status, and give a line for each run that has ended."""
        self._status = status
        for name, failure in status.newly_ended.items():
            self._ended += 1
            progress = self._watcher.read(self._plan.out / name)
            end = progress.just(EndEvent) if progress else None
            recorded = end.reason if end else "ended"
            state = (failure.reason or "refused") if failure else recorded
            count = f"[{self._ended}/{len(self._plan.unfinished)}]"
            yield f"{count} {name}: {state}, {_summary(progress) if progress else 'not begun'}"

    def cut_short(self) -> Iterator[str]:
        for name, progress in self.playing().items():
            yield f"{name}: stopped, {_summary(progress)}"

    def totals(self) -> str:
        spent = words.dollars(self._status.spent)
        limit = self._plan.options.max_total_cost
        return (
            f"{self._ended} of {words.counted(len(self._plan.unfinished), 'run')} done, "
            f"cost {spent}{f' of {words.dollars(limit)}' if limit else ''}, "
            f"{words.duration(time.time() - self._began)}"
        )


class _Lines:
    """A line when a run begins, completes a level, retries or ends, and now and then between."""

    def __init__(self, view: _SweepView) -> None:
        self._view = view
        self._said: dict[str, tuple[tuple[int, int], float]] = {}

    def show(self, status: SweepStatus) -> None:
        for line in self._view.update(status):
            say(line)
        for name, progress in self._view.playing().items():
            news = progress.levels_completed, progress.retries
            old, when = self._said.get(name, (None, 0.0))
            due = news != old or time.monotonic() - when > _HEARTBEAT_SECONDS
            if due and not progress.just(EndEvent):
                self._said[name] = news, time.monotonic()
                say(f"{name}: {', '.join(filter(None, [_summary(progress), _waiting(progress)]))}")


def _cells(progress: Progress) -> dict[str, str]:
    usage = progress.usage
    cells = (
        words.levels(progress.levels_completed, progress.levels),
        str(progress.actions),
        words.tokens(progress.context_tokens),
        words.tokens(usage.total_tokens),
        words.cost(usage),
        str(progress.retries),
    )
    return dict(zip(_COLUMNS, cells, strict=True))


def _summary(progress: Progress) -> str:
    idle = (words.NONE, "0", words.dollars(0))
    cells = _cells(progress).items()
    return ", ".join(f"{k} {cell}" for k, cell in cells if k == "actions" or cell not in idle)


def _waiting(progress: Progress) -> str:
    if retry := progress.just(RetryEvent):
        left = max(0, retry.time + retry.wait - time.time())
        return f"{retry.fault}: trying again{f' in {left:.0f} s' if left >= 1 else ''}"
    return ""
