"""Time whole processes, and hold each figure to its goal."""

import fcntl
import os
import platform
import pty
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import threading
import time
from pathlib import Path
from typing import NamedTuple

from click.testing import CliRunner

from rejudge.tui.cli import cli

IS_TOY = bool(os.environ.get("REJUDGE_BENCH_TOY"))
"""A toy run shows only that the benchmarks still work. Its figures mean nothing."""

TABLES = Path(__file__).parents[2] / "build" / "bench"
REJUDGE = str(Path(sys.executable).with_name("rejudge"))

ENVIRONMENT = {**os.environ, "TERM": "xterm-256color", "COLORTERM": "truecolor"}
# An installed program has its bytecode cached.
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)

# If the terminal says that it supports synchronized output, an app marks the end of each frame.
SYNC_QUERY = b"\x1b[?2026$p"
SYNC_SUPPORTED = b"\x1b[?2026;2$y"
FRAME_END = b"\x1b[?2026l"


def size(full, *, toy):
    return toy if IS_TOY else full


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak memory of the process together with its children."""


def _resident_megabytes(pid):
    """Return the memory that a process and its children hold now. Outside Linux it is 0."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    megabytes = pages * os.sysconf("SC_PAGE_SIZE") / 1e6
    return megabytes + sum(_resident_megabytes(child) for child in children)


def timed(*command, environment=None):
    """Run a command and return its `Usage`. If it fails, raise its error."""
    memory_samples = [0]
    finished = threading.Event()
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            [str(word) for word in command],
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env=environment or ENVIRONMENT,
        )

        def sample_memory():
            while not finished.wait(0.05):
                memory_samples.append(_resident_megabytes(process.pid))

        threading.Thread(target=sample_memory).start()
        _, status, resources = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        finished.set()
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"{command} failed:\n{errors.read().decode()}")
    # The samples come first, because on Linux `ru_maxrss` includes this process's own peak.
    megabytes = max(memory_samples) or resources.ru_maxrss / 1e6
    return Usage(seconds, resources.ru_utime + resources.ru_stime, megabytes)


def rejudge(store, *words, environment=None):
    """Run a command on a store and return its `Usage`. A toy run saves starting a process."""
    if not IS_TOY:
        return timed(REJUDGE, "--db", store, *words, environment=environment)
    arguments = ["--db", *map(str, (store, *words))]
    result = CliRunner().invoke(cli, arguments, env=environment, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return Usage(1, 1, 1)


def in_turns(*jobs, rounds=5):
    """Return the median of each job's result. They take turns, after a round to warm the caches."""
    results = [[job() for job in jobs] for _ in range(size(1 + rounds, toy=1))][-rounds:]
    return [statistics.median(job_results) for job_results in zip(*results, strict=True)]


def p95(times):
    return statistics.quantiles(times, n=20)[-1] if len(times) > 1 else times[0]


class Terminal:
    """A program that runs on a real pseudo-terminal, and marks where each of its frames ends."""

    def __init__(self, *command, columns=160, rows=50):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        # These win over the terminal's own size, and the caller may have set them.
        dimensions = {"COLUMNS": str(columns), "LINES": str(rows)}
        self.started = time.perf_counter()
        arguments = [str(word) for word in command]
        self.process = subprocess.Popen(
            arguments, stdin=slave, stdout=slave, stderr=slave, env=ENVIRONMENT | dimensions
        )
        os.close(slave)
        self.frames = 0
        self._tail = b""

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def send(self, keys):
        os.write(self.master, keys)

    def _read(self, timeout):
        readable, _, _ = select.select([self.master], [], [], timeout)
        if not readable:
            return b""
        data = os.read(self.master, 65_536)
        if SYNC_QUERY in data:
            self.send(SYNC_SUPPORTED)
        self.frames += (self._tail + data).count(FRAME_END)
        self._tail = (self._tail + data)[1 - len(FRAME_END) :]
        return data

    def wait_for(self, *markers):
        """Read until each marker has come, in order. Return the time at which the last did."""
        output = b""
        for marker in markers:
            while marker not in output:
                data = self._read(timeout=60)
                if not data:
                    raise RuntimeError(f"Waited in vain for {marker!r}.")
                output += data
            _, _, output = output.partition(marker)
        return time.perf_counter()

    def wait_until_quiet(self, seconds=0.15):
        """Read until nothing has come for so many seconds. Return the time of the last byte."""
        last_byte_at = time.perf_counter()
        while self._read(timeout=seconds):
            last_byte_at = time.perf_counter()
        return last_byte_at

    def first_frame(self, key, *markers):
        """Press a key, and return the seconds until the end of the frame that has the markers."""
        start = time.perf_counter()
        self.send(key)
        return self.wait_for(*markers, FRAME_END) - start

    def press(self, key, *markers, quiet=0.15):
        """Press a key, and return the seconds until the end of the last frame after the markers."""
        start = time.perf_counter()
        self.first_frame(key, *markers)
        return self.wait_until_quiet(quiet) - start


class Line(NamedTuple):
    name: str
    result: str
    goal: str
    is_met: bool


def _duration(seconds):
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


class Scoreboard:
    """Prints each figure beside its goal, and keeps them for the table and the list of misses."""

    def __init__(self):
        self.machine = (
            f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores"
        )
        self.lines = []
        print(self.machine)

    @property
    def missed(self):
        return [line for line in self.lines if not line.is_met]

    def check(self, name, value, *, most=None, least=None, unit="×", detail="", beside=""):
        """Add a figure, whose goal is to be at most `most`, or else at least `least`.

        `beside` goes in the table with it, and `detail` is only printed.
        """
        assert (most is None) != (least is None), "A line has one goal."
        is_met = value <= most if least is None else value >= least
        goal = f"≤{most:g}{unit}" if least is None else f"≥{least:g}{unit}"
        result = f"{value:,.{2 if value < 100 else 0}f}{unit}" + (f" ({beside})" if beside else "")
        self._add(Line(name, result, goal, bool(is_met) or IS_TOY), detail)

    def ratio(self, name, ours, baseline, *, most, detail=""):
        """Add the ratio of two times, which are given in seconds."""
        detail = "; ".join(filter(None, [f"baseline {_duration(baseline)}", detail]))
        self.check(name, ours / baseline, most=most, beside=_duration(ours), detail=detail)

    def worst_ratio(self, name, times, *, most):
        """Add the highest of several ratios. `times` has two times for each label."""
        detail = ", ".join(f"{label} {ours / base:.2f}×" for label, (ours, base) in times.items())
        worst = max(times.values(), key=lambda both: both[0] / both[1])
        self.ratio(name, *worst, most=most, detail=detail)

    def memory(self, name, usages):
        """Add the most memory that any of some commands took. They are given by name."""
        worst = max(usages, key=lambda label: usages[label].megabytes)
        self.check(name, usages[worst].megabytes, most=1000, unit=" MB", detail=worst)

    def broke(self, name):
        self._add(Line(name, "did not finish", "to finish", is_met=False))

    def _add(self, line, detail=""):
        self.lines.append(line)
        status = "" if line.is_met else "MISSED"
        print(f"{line.name:<52}{line.result:>20}  {line.goal:<10}{status:<8}{detail}", flush=True)

    def table(self):
        rows = [
            f"| {line.name} | {line.result} | {line.goal}{'' if line.is_met else ' **missed**'} |"
            for line in self.lines
        ]
        return "\n".join(["", f"| {self.machine} | Result | Goal |", "|---|--:|--:|", *rows, "\n"])

    def summary(self):
        heading = f"\nMissed {len(self.missed)} of {len(self.lines)} goals."
        misses = [f"  {line.name}: {line.result}, goal {line.goal}" for line in self.missed]
        return "\n".join([heading, *misses])
