"""How fast `analyse` is, beside reading its file and beside `simulate`."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import armwise
from benchmarks.analysis_validation import FLOOR, SCENARIOS, as_frame, logged_job, logs
from benchmarks.timing import Ratio, python, report, seconds


def _cpu(job):
    return seconds(job, clock=time.process_time)


OUTCOMES = {
    "ratings": ('type = "rating"\nscale = [1, 7]', lambda rng, rows: rng.integers(1, 8, rows)),
    "binary": ('type = "binary"', lambda rng, rows: rng.integers(0, 2, rows)),
    "continuous": ('type = "continuous"', lambda rng, rows: rng.normal(size=rows).round(3)),
}
EXPORTED, BARE, EQUAL = "as exported", "bare columns", "equal allocation, no probabilities"


def _write_log(folder, rows, arms, outcome, form):
    """A design, and a log in which any probabilities wander above a floor."""
    (table, draw), policy = OUTCOMES[outcome], f'"thompson"\nmin_probability = {0.2 / arms}'
    rng, names = np.random.default_rng(1), [f"arm{at}" for at in range(arms)]
    chances = 0.2 / arms + 0.8 * rng.dirichlet(np.ones(arms), rows)
    drawn = (rng.random(rows)[:, None] > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
    columns = {"arm": np.array(names)[drawn], "outcome": draw(rng, rows)}
    if form == EQUAL:
        policy = '"uniform"'
    else:
        columns |= {f"p_{name}": chances[:, at] for at, name in enumerate(names)}
    if form == EXPORTED:
        times = np.datetime64("2026-01-01", "us") + np.arange(2 * rows) * 1_000_003
        texts = np.datetime_as_string(times, timezone="UTC")
        columns |= {
            "sequence": np.arange(rows) + 1,
            "participant": [f"R_{n:x}" for n in range(rows)],
        }
        columns |= {"assigned_at": texts[::2], "recorded_at": texts[1::2]}
    pd.DataFrame(columns).to_csv(folder / "log.csv", index=False)
    (folder / "study.toml").write_text(
        f"arms = {names}\nparticipants = {rows}\n[outcome]\n{table}\n[policies.policy]\ntype = {policy}\n"
    )
    return folder / "study.toml", folder / "log.csv"


def _reading(rows, arms, outcome, form):
    with tempfile.TemporaryDirectory() as folder:
        design, log = _write_log(Path(folder), rows, arms, outcome, form)
        job = f"analyse {rows:,} rows, {arms} arms, {outcome}, {form}"
        ours = _cpu(lambda: armwise.analyse(design, log).to_dict())
        theirs = _cpu(lambda: pd.read_csv(log))
        target = 3 if rows >= 10**6 else None
        yield Ratio(job, ours / theirs, "× pandas.read_csv", at_most=target, detail=f"{ours:.2f} s")
        if arms == 2 and target:
            ours = seconds(lambda: python("-m", "armwise", "analyse", design, log), 2)
            theirs = seconds(
                lambda: python("-c", f"import pandas; pandas.read_csv({str(log)!r})"), 2
            )
            unit = "× a script that calls pandas.read_csv"
            yield Ratio(
                f"{job}, as a command", ours / theirs, unit, at_most=3, detail=f"{ours:.2f} s"
            )


def _replaying(name, policy, scenario, participants=1000):
    job = logged_job(policy, scenario, participants)
    data, delay = as_frame(job.design, next(logs(job, 1)), 0), scenario.get("delay", 0)
    options = {"seed": 1, "threads": 1}
    ours = _cpu(
        lambda: armwise.analyse(job.design, data, delay=delay, rerandomise=10_000, **options)
    )
    theirs = _cpu(lambda: armwise.simulate(job.design, 10_000, **options))
    title = f"10,000 re-randomisations of {participants:,} participants, {name}"
    return Ratio(title, ours / theirs, "× simulate", at_most=3, detail=f"{ours:.2f} s")


def measure():
    yield from _reading(10**5, 2, "ratings", EXPORTED)
    yield from _reading(10**6, 2, "ratings", EXPORTED)
    yield from _reading(10**6, 2, "ratings", BARE)
    yield from _reading(10**6, 5, "binary", BARE)
    yield from _reading(10**6, 10, "continuous", BARE)
    yield from _reading(10**6, 2, "binary", EQUAL)
    ratings, binary = SCENARIOS["4"], SCENARIOS[".3, .3"]
    yield _replaying("Multinomial-TS", {"type": "thompson", "prior": 1}, ratings)
    yield _replaying("Multinomial-TS with a floor", FLOOR, ratings)
    yield _replaying("Beta-TS, late and missing", FLOOR, binary | {"delay": 20, "missing": 0.1})
    yield _replaying("equal allocation", {"type": "uniform"}, binary)
    yield _replaying("KL-UCB", {"type": "kl_ucb"}, binary, 10_000)


if __name__ == "__main__":
    report(measure())
