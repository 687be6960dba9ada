"""Each job as a Python call and as a command, at a usual size and at ten times that."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import armwise
from benchmarks.timing import Ratio, peak_megabytes, python, report, seconds

EXAMPLES = Path(__file__).parents[1] / "examples"
IMPORTS = "× `import numba, pandas`"


def import_seconds():
    return seconds(lambda: python("-c", "import numba, pandas"), 7)


def jobs(folder, scale):
    """Each one's name, its Python call and its command's arguments."""
    rng, runs, rows = np.random.default_rng(), 1000 * scale, 2000 * scale
    mturk, trial, balance = (EXAMPLES / f"{name}.toml" for name in ("mturk", "trial", "balance"))
    data, draws, page = (folder / name for name in ("data.csv", "draws.csv", "page.html"))
    study, design = folder / "study.toml", armwise.load_design(mturk).to_dict()
    design = armwise.Design(**design | {"participants": rows, "scenarios": {}, "data": {}})
    study.write_text(design.to_toml(), encoding="utf-8")
    table = {"arm": rng.choice(design.arms, rows), "outcome": rng.integers(1, 8, rows)}
    pd.DataFrame(table).to_csv(data, index=False)
    pd.DataFrame(rng.normal(size=(2 * rows, 4)), columns=list("abcd")).to_csv(draws, index=False)
    some, seeded = ["--runs", runs, "--seed", 1], {"runs": runs, "seed": 1}
    simulate = partial(armwise.simulate, trial, **seeded)
    vary = {"prior": [1, 25, 250], "augment": [0, 3]}
    varied = [f"--vary={key}={','.join(map(str, values))}" for key, values in vary.items()]
    return {
        "`simulate`, 1,000 trials": (lambda: str(simulate()), ["simulate", trial, *some]),
        "the same with a report": (
            lambda: armwise.Report(simulate()).save(page),
            ["simulate", trial, *some, "--out", page],
        ),
        "`calibrate`, 1,000 trials": (
            partial(armwise.calibrate, trial, **seeded),
            ["calibrate", trial, *some],
        ),
        "`tune`, 6 settings, 1,000 runs": (
            partial(armwise.tune, balance, vary=vary, **seeded),
            ["tune", balance, *varied, *some],
        ),
        "`allocate`, 2,000 rows": (
            partial(armwise.allocate, study, data),
            ["allocate", study, data],
        ),
        "`best`, 4,000 draws": (partial(armwise.best, draws), ["best", draws]),
        "`analyse`, 2,000 rows": (
            partial(armwise.analyse, study, data, policy="equal"),
            ["analyse", study, data, "--policy", "equal"],
        ),
    }


def costs(folder, scale):
    """Seconds in Python, seconds as a command, and the command's peak megabytes."""
    for job, (call, arguments) in jobs(folder, scale).items():
        peak_megabytes("-m", "armwise", *arguments)
        command = partial(python, "-m", "armwise", *arguments)
        repeats = 3 if scale == 1 else 1
        call()
        yield (
            job,
            (seconds(call, repeats), seconds(command, repeats), peak_megabytes(*command.args)),
        )


def measure():
    imports, mturk = import_seconds(), ["-m", "armwise", "simulate", EXAMPLES / "mturk.toml"]
    taken = seconds(partial(python, *mturk), 5)
    yield Ratio(
        "`simulate`, the MTurk example", taken / imports, IMPORTS, None, 2.5, f"{taken:.2f} s"
    )
    peak = peak_megabytes(*mturk, "--runs", 1_000_000)
    yield Ratio("a million runs of it", peak, "MB at the peak", at_most=1000)
    with tempfile.TemporaryDirectory() as folder:
        usual, large = (dict(costs(Path(folder), scale)) for scale in (1, 10))
    for job in usual:
        for name, (call, command, peak) in ((job, usual[job]), ("…ten times that", large[job])):
            detail = f"{command:.2f} s and {peak:.0f} MB; {call:.3g} s in Python"
            yield Ratio(name, command / imports, IMPORTS, detail=detail)


if __name__ == "__main__":
    report(measure())
