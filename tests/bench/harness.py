"""Time whole processes, and report each time as a ratio to a baseline from the same run."""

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

REJUDGE = str(Path(sys.executable).with_name("rejudge"))

ENVIRONMENT = {**os.environ, "TERM": "xterm-256color", "COLORTERM": "truecolor"}
# An installed program has its bytecode cached.
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)

# If the terminal says that it supports synchronized output, an app marks the end of each frame.
SYNC_QUERY = b"\x1b[?2026$p"
SYNC_SUPPORTED = b"\x1b[?2026;2$y"
FRAME_END = b"\x1b[?2026l"


class Usage(NamedTuple):
    seconds: float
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
    """Run a command and return its `Usage`. If it fails, exit with its error."""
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
            sys.exit(f"{command} failed:\n{errors.read().decode()}")
    # The samples come first, because on Linux `ru_maxrss` includes this process's own peak.
    megabytes = max(memory_samples) or resources.ru_maxrss / 1e6
    return Usage(seconds, megabytes)


def in_turns(*jobs, rounds=5):
    """Return the median of each job's result. They take turns, after a round to warm the caches."""
    for job in jobs:
        job()
    results = [[job() for job in jobs] for _ in range(rounds)]
    return [statistics.median(job_results) for job_results in zip(*results, strict=True)]


def p95(times):
    return statistics.quantiles(times, n=20)[-1]


class Terminal:
    """A program that runs on a real pseudo-terminal, and marks where each of its frames ends."""

    def __init__(self, *command, columns=160, rows=50):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        self.started = time.perf_counter()
        arguments = [str(word) for word in command]
        self.process = subprocess.Popen(
            arguments, stdin=slave, stdout=slave, stderr=slave, env=ENVIRONMENT
        )
        os.close(slave)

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
        return data

    def wait_for(self, *markers):
        """Read until each marker has come, in order. Return the time at which the last did."""
        output = b""
        for marker in markers:
            while marker not in output:
                data = self._read(timeout=60)
                if not data:
                    sys.exit(f"Waited in vain for {marker!r}.")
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

    def press(self, key, *markers):
        """Press a key, and return the seconds until the end of the last frame after the markers."""
        start = time.perf_counter()
        self.first_frame(key, *markers)
        return self.wait_until_quiet() - start


class Scoreboard:
    """Prints each measurement beside its limit, and remembers whether any limit was missed."""

    def __init__(self):
        print(f"Python {platform.python_version()} on {platform.machine()}, {os.cpu_count()} cores")
        self.missed = False

    def check(self, name, value, *, most=None, least=None, goal=None, unit="×", detail=""):
        """Print a value, whose limit is to be at most `most` or at least `least`.

        A `goal` is stricter than the limit. Falling short of it is printed, and fails nothing.
        """
        if most is not None:
            target = f"at most {most:g}"
        elif least is not None:
            target = f"at least {least:g}"
        else:
            target = ""
        low_enough = most is None or value <= most
        high_enough = least is None or value >= least
        status = ""
        if not (low_enough and high_enough):
            status = "MISSED"
            self.missed = True
        if goal is not None:
            is_met = value <= goal if most is not None else value >= goal
            detail += f"; the goal of {goal:g} is {'met' if is_met else 'NOT MET'}"
        print(f"{name:<52}{value:8.2f} {unit:<3}{target:<14}{status:<7}{detail}", flush=True)

    def ratio(self, name, ours, baseline, most=None, goal=None):
        """Print the ratio of two times, which are given in seconds."""
        detail = f"{ours * 1000:,.0f} ms against {baseline * 1000:,.0f} ms"
        self.check(name, ours / baseline, most=most, goal=goal, detail=detail)

    def finish(self):
        """Exit, with a status of 1 if any target was missed."""
        sys.exit(1 if self.missed else 0)
