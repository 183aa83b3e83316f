"""Which of a sweep's jobs wait, are being played, and have ended. Any thread may use it."""

import contextlib
import queue
import threading
from collections import Counter, deque
from collections.abc import Sequence

from framekeep.evaluation.sweep.plan import Job
from framekeep.evaluation.sweep.throttle import RunFailure, SweepThrottle
from framekeep.shared.grouping import group_by


class Schedule:
    """Hands out jobs in the plan's order, but passes over an arm that has its most runs at once.

    A job that the throttle refuses ends without being handed out.
    """

    def __init__(self, jobs: Sequence[Job], throttle: SweepThrottle) -> None:
        self.throttle = throttle
        self._places = {job.name: place for place, job in enumerate(jobs)}
        self._waiting = {arm: deque(own) for arm, own in group_by(jobs, _arm).items()}
        self._playing: dict[str, Job] = {}
        self._playing_by_arm: Counter[str | None] = Counter()
        self._ended: queue.SimpleQueue[tuple[str, RunFailure | None]] = queue.SimpleQueue()
        self._lock = threading.RLock()
        """Not a Condition, whose Python code Ctrl-C can leave with the lock still held."""

    def take(self) -> Job | None:
        """The next job, which the caller must `finish` or `give_back`. None if none may begin."""
        with self._lock:
            self.end_refused()
            ready = [jobs for jobs in self._waiting.values() if self._room(jobs)]
            if not ready:
                return None
            job = min(ready, key=lambda jobs: self._places[jobs[0].name]).popleft()
            self._playing[job.name] = job
            self._playing_by_arm[_arm(job)] += 1
            return job

    def finish(self, job: Job, failure: RunFailure | None) -> None:
        self.throttle.run_ended(job, failure)
        with self._lock:
            self._stop_playing(job)
            self._ended.put((job.name, failure))

    def give_back(self, job: Job) -> None:
        """Let another worker go on with it, before the other jobs of its arm."""
        with self._lock:
            self._stop_playing(job)
            self._waiting[_arm(job)].appendleft(job)

    def end_refused(self) -> None:
        """End the waiting jobs that a limit of the sweep now keeps from beginning."""
        with self._lock:
            for jobs in self._waiting.values():
                while jobs and (refusal := self.throttle.refusal(jobs[0])):
                    self._ended.put((jobs.popleft().name, refusal))

    @property
    def startable(self) -> int:
        """How many more jobs could be played just now."""
        with self._lock:
            return sum(map(self._room, self._waiting.values()))

    @property
    def playing(self) -> list[str]:
        with self._lock:
            return list(self._playing)

    def newly_ended(self, seconds: float) -> dict[str, RunFailure | None]:
        """The jobs that have ended since the last call. It waits this long for the first."""
        ended: list[tuple[str, RunFailure | None]] = []
        with contextlib.suppress(queue.Empty):
            while True:
                ended.append(self._ended.get(block=not ended, timeout=seconds))
        return dict(ended)

    def _room(self, jobs: deque[Job]) -> int:
        if not jobs or jobs[0].at_once is None:
            return len(jobs)
        return min(len(jobs), jobs[0].at_once - self._playing_by_arm[_arm(jobs[0])])

    def _stop_playing(self, job: Job) -> None:
        del self._playing[job.name]
        self._playing_by_arm[_arm(job)] -= 1


def _arm(job: Job) -> str | None:
    return job.settings.arm
