"""Whole commands, warm and on their first run, beside importing Numba and pandas."""

import os
import tempfile
from pathlib import Path

from benchmarks.timing import Ratio, peak_megabytes, python, report, seconds

EXAMPLES = Path(__file__).parents[1] / "examples"
IMPORTS = "× `import numba, pandas`"


def import_seconds():
    return seconds(lambda: python("-c", "import numba, pandas"), 7)


def measure():
    imports = import_seconds()
    mturk, trial, pilot = (EXAMPLES / name for name in ("mturk.toml", "trial.toml", "mturk.csv"))
    with tempfile.TemporaryDirectory() as folder:
        python("-m", "armwise", "init", folder)
        commands = {
            "`simulate`, the MTurk example": (["simulate", mturk], 2.5, 25),
            "the same with a report": (["simulate", mturk, "--out", f"{folder}/a.html"], None, 30),
            "`simulate`, the `init` design": (["simulate", f"{folder}/study.toml"], None, 30),
            "`simulate`, the trial example": (["simulate", trial, "--runs", 1000], None, 30),
            "`allocate`": (["allocate", mturk, pilot], None, 30),
            "`analyse`": (["analyse", mturk, pilot, "--policy", "equal"], None, 30),
        }
        for job, (arguments, warm, first) in commands.items():
            with tempfile.TemporaryDirectory() as cache:

                def run(arguments=arguments, cache=cache):
                    python("-m", "armwise", *arguments, env=os.environ | {"NUMBA_CACHE_DIR": cache})

                for name, repeats, limit in ((f"{job}, first run", 1, first), (job, 3, warm)):
                    taken = seconds(run, repeats)
                    yield Ratio(name, taken / imports, IMPORTS, None, limit, f"{taken:.2f} s")
    python("-m", "armwise", "simulate", mturk, "--runs", 1)
    peak = peak_megabytes("-m", "armwise", "simulate", mturk, "--runs", 1_000_000)
    yield Ratio("a million runs of the MTurk example", peak, "MB at the peak", at_most=1000)


if __name__ == "__main__":
    report(measure())
