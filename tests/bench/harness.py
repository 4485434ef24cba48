"""Timing whole processes, and reporting each as a ratio to a baseline from the same run."""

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

REJUDGE = str(Path(sys.executable).with_name("rejudge"))
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"
}
ENVIRONMENT |= {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
FRAME_END = b"\x1b[?2026l"


def _resident(pid):
    """Megabytes that a process and its children hold now. Linux only; elsewhere 0."""
    try:
        own = (
            int(Path(f"/proc/{pid}/statm").read_text().split()[1])
            * os.sysconf("SC_PAGE_SIZE")
            / 1e6
        )
        return own + sum(
            map(_resident, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        )
    except OSError:
        return 0


def timed(*command, environment=None):
    """Seconds, and the peak megabytes of the process together with its children."""
    with tempfile.TemporaryFile() as errors:
        start, samples, ended = time.perf_counter(), [0], threading.Event()
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env=environment or ENVIRONMENT,
        )

        def watch():
            while not ended.wait(0.05):
                samples.append(_resident(process.pid))

        threading.Thread(target=watch).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        ended.set()
        if process.returncode:
            errors.seek(0)
            sys.exit(f"{command} failed:\n{errors.read().decode()}")
    return seconds, max(
        samples
    ) or usage.ru_maxrss / 1e6  # On Linux that one includes this process's own peak.


def in_turns(*jobs, rounds=5):
    """The median of each job's result. They take turns, after a round that warms the caches."""
    results = [[job() for job in jobs] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def p95(times):
    return statistics.quantiles(times, n=20)[-1]


class Terminal:
    """A program on a real pseudo-terminal, which asks it to mark where each frame ends."""

    def __init__(self, *command, columns=160, rows=50):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            list(map(str, command)), stdin=slave, stdout=slave, stderr=slave, env=ENVIRONMENT
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def _read(self, patience):
        if not select.select([self.master], [], [], patience)[0]:
            return b""
        data = os.read(self.master, 1 << 16)
        if b"\x1b[?2026$p" in data:
            os.write(self.master, b"\x1b[?2026;2$y")
        return data

    def until(self, *markers):
        """Read until each marker has come, in order. Returns the time at which the last did."""
        seen = b""
        for marker in markers:
            while marker not in seen:
                data = self._read(60)
                if not data:
                    sys.exit(f"Waited in vain for {marker!r}.")
                seen += data
            seen = seen.partition(marker)[2]
        return time.perf_counter()

    def settle(self, quiet=0.15):
        """Read until it has been quiet for a while. Returns the time of the last byte."""
        last = time.perf_counter()
        while self._read(quiet):
            last = time.perf_counter()
        return last

    def first_frame(self, key, *markers):
        """Seconds from the key to the end of the frame that has the markers."""
        start = time.perf_counter()
        os.write(self.master, key)
        return self.until(*markers, FRAME_END) - start

    def press(self, key, *markers):
        """Seconds from the key to the last byte of the last frame that follows the markers."""
        start = time.perf_counter()
        self.first_frame(key, *markers)
        return self.settle() - start


class Scoreboard:
    def __init__(self):
        print(f"Python {platform.python_version()} on {platform.machine()}, {os.cpu_count()} cores")
        self.missed = False

    def check(self, name, value, *, most=None, least=None, unit="×", detail=""):
        met = (most is None or value <= most) and (least is None or value >= least)
        self.missed |= not met
        limit = (
            f"at most {most:g}"
            if most is not None
            else f"at least {least:g}"
            if least is not None
            else ""
        )
        print(
            f"{name:<52}{value:8.2f} {unit:<3}{limit:<14}{'' if met else 'MISSED':<7}{detail}",
            flush=True,
        )

    def ratio(self, name, ours, baseline, most=None):
        self.check(
            name,
            ours / baseline,
            most=most,
            detail=f"{ours * 1000:,.0f} ms against {baseline * 1000:,.0f} ms",
        )

    def finish(self):
        sys.exit(self.missed)
