"""How benchmarks time things and say what they found: ratios from one run."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple


class Ratio(NamedTuple):
    job: str
    value: float
    unit: str  # what the value is a multiple of, such as "× as fast as the baseline"
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""


def seconds(job: Callable[[], object], repeats: int = 3, clock=time.perf_counter) -> float:
    """The shortest of several timings, which is the one least disturbed by other work."""
    times = []
    for _ in range(repeats):
        start = clock()
        job()
        times.append(clock() - start)
    return min(times)


def python(*arguments: object, **options) -> None:
    """Run Python in a new process, as a user's command would."""
    subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, capture_output=True, **options
    )


# A process starts with its parent's peak, so a small one stands in between.
_WATCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"""


def peak_megabytes(*arguments: object, output=subprocess.DEVNULL) -> float:
    """The most memory that Python held, when run in a new process."""
    line = [sys.executable, "-c", _WATCHER, sys.executable, *map(str, arguments)]
    watched = subprocess.run(line, stdout=output, stderr=subprocess.PIPE, text=True)
    if watched.returncode:
        sys.exit(watched.stderr)
    return int(watched.stderr.split()[-1]) / (2**20 if sys.platform == "darwin" else 2**10)


def report(ratios: Iterable[Ratio]) -> None:
    """Print rows of a Markdown table as they are measured."""
    print("| job | measured | target | detail |\n|---|---|---|---|")
    for job, value, unit, at_least, at_most, detail in ratios:
        target = f"≥ {at_least:g}" if at_least else f"≤ {at_most:g}" if at_most else ""
        missed = (at_least and value < at_least) or (at_most and value > at_most)
        figure = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        row = [job, f"{figure} {unit}", target + (" (missed)" if missed else ""), detail]
        print(f"| {' | '.join(row)} |", flush=True)
