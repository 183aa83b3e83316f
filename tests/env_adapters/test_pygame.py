"""Real pygame programs in real child processes. Each tells what it saw through `env.score`."""

import importlib.util
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

from framekeep.env_adapters.check import check_environment
from framekeep.shared.errors import EndReason, FramekeepError, RunStopped, UsageError
from framekeep.shared.game import State
from tests.env_adapters.ports import act, build, opened

PYGAME = importlib.util.find_spec("pygame")
pytestmark = pytest.mark.skipif(PYGAME is None, reason="install the pygame extra")

PRELUDE = """
import asyncio, os, random, subprocess, sys, time
import pygame
pygame.init()
screen = pygame.display.set_mode((40, 30))
clock = pygame.time.Clock()
score = 0
pygame.display.flip()
"""


@pytest.fixture
def script(tmp_path):
    def write(body, prelude=PRELUDE):
        file = tmp_path / "game.py"
        file.write_bytes((prelude + textwrap.dedent(body)).encode())
        return f"pygame:{file}"

    return write


def test_pygames_own_example_plays_unmodified(capfd):
    aliens = f"pygame:{Path(PYGAME.origin).parent / 'examples/aliens.py'}"
    report = check_environment(lambda: build(aliens, keys="left,right", score="SCORE"), steps=3)
    assert (report.problems, report.warnings) == ([], [])
    assert capfd.readouterr() == ("", "")


def test_every_way_to_wait_follows_game_time(script):
    name = script("""
        def busy(read, length):
            end = read() + length
            while read() < end:
                pass
        async def main():
            await asyncio.sleep(0.5)
        time.sleep(0.1)
        for wait in (
            lambda: [clock.tick(20) for _ in range(10)],
            lambda: pygame.time.wait(500),
            lambda: pygame.time.delay(500),
            lambda: time.sleep(0.5),
            lambda: pygame.event.clear() or pygame.event.wait(500),
            lambda: asyncio.run(main()),
            lambda: busy(pygame.time.get_ticks, 500),
            lambda: busy(time.time, 0.5),
            lambda: busy(time.perf_counter, 0.5),
            lambda: [pygame.time.Clock().tick() for _ in range(31)],
            lambda: [(pygame.event.get(), pygame.display.flip()) for _ in range(32)],
        ):
            clock.tick(1000)
            wait()
            score += 1
    """)
    with opened(name, score="score") as (env, _):
        seen = [act(env, "wait", seconds=0.25)] + [act(env, "wait", seconds=0.5) for _ in range(11)]
    assert [observation.score for observation in seen] == list(range(12))
    assert [observation.state for observation in seen[-2:]] == [State.PLAYING, State.FINISHED]


def test_waiting_for_another_program_takes_no_game_time(script):
    name = script("""
        subprocess.run([sys.executable, "-Sc", "import time; time.sleep(0.05)"], timeout=30)
        score = pygame.time.get_ticks() + 1
    """)
    with opened(name, score="score") as (_, opening):
        assert opening.score == 1


def test_frames_are_kept_and_timers_fire(script):
    name = script("""
        pygame.time.set_timer(pygame.USEREVENT, 250)
        pygame.time.set_timer(pygame.event.Event(pygame.USEREVENT + 1), 10, loops=3)
        pygame.time.set_timer(pygame.USEREVENT + 2, 10)
        pygame.time.set_timer(pygame.USEREVENT + 2, 0)
        while True:
            for event in pygame.event.get():
                if event.type >= pygame.USEREVENT:
                    score += 100 ** (event.type - pygame.USEREVENT)
            screen.fill((pygame.time.get_ticks() // 50, 0, 9))
            pygame.display.update()
            clock.tick(20)
    """)
    with opened(name, score="score") as (env, _):
        seen = act(env, "wait", seconds=1)
    assert [frame[0, 0].tolist() for frame in seen.frames] == [[n, 0, 9] for n in range(2, 22)]
    assert (seen.frames[0].shape, seen.score) == ((30, 40, 3), 304)


def test_keys_and_mouse_arrive_as_events_and_as_state(script, tmp_path):
    name = script("""
        log = open("log", "w", buffering=1)
        while True:
            for e in pygame.event.get():
                if e.type in (pygame.KEYDOWN, pygame.KEYUP):
                    print(pygame.event.event_name(e.type), pygame.key.name(e.key), file=log)
                elif e.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
                    print(pygame.event.event_name(e.type), e.button, e.pos, file=log)
                elif e.type == pygame.TEXTINPUT:
                    print("typed", e.text, file=log)
            score += pygame.key.get_pressed()[pygame.K_a]
            score += pygame.key.get_just_pressed()[pygame.K_a]
            if pygame.mouse.get_pressed()[0]:
                screen.set_at(pygame.mouse.get_pos(), "white")
            pygame.display.flip()
            clock.tick(100)
    """)
    with opened(name, score="score") as (env, _):
        assert act(env, "press", keys=["shift", "a"], seconds=0.5).score == 50 + 1
        act(env, "click", x=3, y=4, button="right")
        line = act(env, "drag", x=10, y=5, to_x=20, to_y=5, seconds=0.5).frames[-1]
    assert np.argwhere(line[..., 0]).tolist() == [[5, x] for x in range(10, 21)]
    assert (tmp_path / "log").read_text().splitlines() == [
        *("KeyDown left shift", "KeyDown a", "typed A", "KeyUp left shift", "KeyUp a"),
        *("MouseButtonDown 3 (3, 4)", "MouseButtonUp 3 (3, 4)"),
        *("MouseButtonDown 1 (10, 5)", "MouseButtonUp 1 (20, 5)"),
    ]


def test_every_key_can_be_pressed_and_held_keys_repeat(script):
    name = script("""
        pygame.key.set_repeat(100, 50)
        while True:
            score += pygame.event.wait().type == pygame.KEYDOWN
    """)
    with opened(name, score="score") as (env, _):
        keys = env.spec.actions[1].params[0].choices
        assert act(env, "press", keys=keys, seconds=0.05).score == len(keys)
        assert act(env, "press", keys=["up"], seconds=0.22).score == len(keys) + 4


def test_the_seed_decides_all_randomness(script):
    name = script(
        """
        import numpy, pygame, random
        random.seed()
        window = pygame.Window(size=(4, 1))
        generators = [random, random.Random(), numpy.random, numpy.random.default_rng()]
        for x, rng in enumerate(generators):
            window.get_surface().set_at((x, 0), [int(rng.random() * 256) for _ in range(3)])
        window.flip()
        """,
        prelude="\ufeff",
    )

    def colours(seed):
        with opened(name, seed) as (_, opening):
            return opening.frames[-1][0]

    first = colours(1)
    assert np.array_equal(first, colours(1))
    assert (first != colours(2)).any(axis=1).all()


def test_the_version_covers_the_games_own_modules(script, tmp_path):
    versions = set()
    for speed in (1, 2):
        (tmp_path / "rules.py").write_text(f"speed = {speed}")
        with opened(script("import rules"), score="rules.speed") as (env, opening):
            assert opening.score == speed
            versions.add(env.spec.version)
    assert len(versions) == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 / 0", r"crashed: ZeroDivisionError: division by zero \(game.py, line 11\)"),
        ("sys.exit('no sprites')", "crashed: SystemExit: no sprites"),
        ("input()", "crashed: EOFError"),
        ("os._exit(7)", "died with status 7. It last printed: hello"),
        ("while True: pass", "hung: .* raise env.timeout"),
    ],
)
def test_a_failure_is_named(script, line, message, capfd):
    with opened(script(f"print('hello', flush=True)\ntime.sleep(0.2)\n{line}")) as (env, _):
        if "hung" in message:
            env._process._timeout = 0.2
        with pytest.raises(RunStopped, match=message) as stopped:
            act(env, "wait")
    assert stopped.value.reason is EndReason.ENVIRONMENT_ERROR
    assert capfd.readouterr() == ("", "")


def test_a_script_that_shows_nothing(script):
    with pytest.raises(FramekeepError, match="showed no picture"), opened(script("", prelude="")):
        pass


HOLDS_LOCKS = """
    from filelock import FileLock
    lock = FileLock("game.lock").acquire()
    code = "import filelock, time; lock = filelock.FileLock('helper.lock').acquire()"
    code += "; print(); time.sleep(60)"
    subprocess.Popen([sys.executable, "-uc", code], stdout=subprocess.PIPE).stdout.readline()
    time.sleep(1000)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize("ending", ["env.close()", "os._exit(0)"])
def test_no_process_outlives_the_run(script, tmp_path, ending):
    code = f"""
        import os
        from framekeep.env_adapters.registry import make_environment, Settings
        env = make_environment({script(HOLDS_LOCKS)!r}, Settings())
        env.reset(0)
        {ending}
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(code)], check=True)
    for name in ("game.lock", "helper.lock"):
        with FileLock(tmp_path / name, timeout=20) as lock:
            assert lock.is_locked


def test_wrong_calls(script):
    with pytest.raises(UsageError, match="There is no file"):
        build("pygame:gone.py")
    with pytest.raises(UsageError, match="Did you mean space"):
        build(script(""), keys=["spce"])
