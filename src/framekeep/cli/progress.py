"""A sweep's progress on standard error: a live table on a terminal, and plain lines elsewhere."""

import contextlib
import sys
import time
from collections.abc import Callable, Collection, Iterator

from framekeep.evaluation.report import words
from framekeep.evaluation.sweep.execute import Ended
from framekeep.evaluation.sweep.plan import SweepPlan
from framekeep.evaluation.sweep.progress import Progress, Watcher
from framekeep.memory.schema import EndEvent, RetryEvent
from framekeep.shared.messages import total_usage

_HEARTBEAT_SECONDS = 30
_COLUMNS = ("levels", "actions", "context", "tokens", "cost", "retries")


def say(text: str) -> None:
    print(words.printable(text), file=sys.stderr, flush=True)


@contextlib.contextmanager
def showing(plan: SweepPlan) -> Iterator[Callable[[Ended], None]]:
    board = _Board(plan)
    display = _table(board) if sys.stderr.isatty() else contextlib.nullcontext(_Lines(board).show)
    try:
        with display as show:
            yield show
    except KeyboardInterrupt:
        for line in board.cut_short():
            say(line)
        raise


@contextlib.contextmanager
def _table(board: "_Board") -> Iterator[Callable[[Ended], None]]:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.table import Column, Table
    from rich.text import Text

    def show(ended: Ended) -> None:
        for line in board.newly_ended(ended):
            live.console.print(Text(words.printable(line)), soft_wrap=True)
        figures = [Column(name, justify="right", no_wrap=True) for name in _COLUMNS]
        table = Table("run", *figures, "", box=None, pad_edge=False)
        for name, progress in list(board.playing(ended).items())[: live.console.height - 4]:
            cells = [name, *_cells(progress).values(), _waiting(progress)]
            table.add_row(*(Text(words.printable(cell)) for cell in cells))
        live.update(Group(table, Text(board.totals(ended), style="dim")), refresh=True)

    console = Console(stderr=True)
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield show


class _Board:
    def __init__(self, plan: SweepPlan) -> None:
        self._plan = plan
        self._watcher = Watcher()
        self._began = time.time()
        self._announced: set[str] = set()

    def playing(self, ended: Collection[str]) -> dict[str, Progress]:
        left = [job for job in self._plan.unfinished if job.name not in ended]
        seen = {job.name: self._watcher.read(job.folder) for job in left}
        return {name: now for name, now in seen.items() if now and now.last_start >= self._began}

    def newly_ended(self, ended: Ended) -> Iterator[str]:
        for name in [name for name in ended if name not in self._announced]:
            self._announced.add(name)
            progress = self._watcher.read(self._plan.out / name)
            end = progress.just(EndEvent) if progress else None
            if failure := ended[name]:
                state = str(failure.reason or "refused")
            else:
                state = end.reason if end else "ended"
            count = f"[{len(self._announced)}/{len(self._plan.unfinished)}]"
            yield f"{count} {name}: {state}, {_summary(progress) if progress else 'not begun'}"

    def cut_short(self) -> Iterator[str]:
        for name, progress in self.playing(self._announced).items():
            yield f"{name}: stopped, {_summary(progress)}"

    def totals(self, ended: Ended) -> str:
        seen = filter(None, (self._watcher.read(job.folder) for job in self._plan.jobs))
        spent = words.dollars(total_usage([progress.usage for progress in seen]).cost)
        limit = self._plan.options.max_total_cost
        return (
            f"{len(ended)} of {words.counted(len(self._plan.unfinished), 'run')} done, "
            f"cost {spent}{f' of {words.dollars(limit)}' if limit else ''}, "
            f"{words.duration(time.time() - self._began)}"
        )


class _Lines:
    """A line when a run begins, completes a level, retries or ends, and now and then between."""

    def __init__(self, board: _Board) -> None:
        self._board = board
        self._said: dict[str, tuple[tuple[int, int], float]] = {}

    def show(self, ended: Ended) -> None:
        for line in self._board.newly_ended(ended):
            say(line)
        for name, progress in self._board.playing(ended).items():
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
        words.tokens(usage.input_tokens + usage.output_tokens),
        words.dollars(usage.cost),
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
