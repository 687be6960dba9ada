"""The simulator beside hand-vectorised NumPy."""

import time

import numpy as np

import armwise
from benchmarks import baseline
from benchmarks.timing import Ratio, report, seconds

FASTER = "× as fast as NumPy"


def design(pmf, participants, **policy):
    arms, points = np.shape(pmf)
    return armwise.Design(
        arms=[f"arm {k}" for k in range(arms)],
        participants=participants,
        outcome={"type": "rating", "scale": [1, points]} if points > 2 else {"type": "binary"},
        policies={"timed": {"type": "thompson", **policy}},
        scenarios={"timed": {"probabilities": np.asarray(pmf).tolist()}},
    )


def nanoseconds(study, runs, threads=1):
    """Per decision, with every metric worked out."""

    def job():
        return armwise.simulate(study, runs=runs, seed=1, threads=threads).results[0].metrics

    armwise.simulate(study, runs=1, seed=1)
    clock = time.process_time if threads == 1 else time.perf_counter
    return seconds(job, clock=clock) / (runs * study.participants) * 1e9


def numpy_nanoseconds(policy, pmf, participants, runs):
    def job():
        baseline.simulate(policy, pmf, participants, runs, seed=0)

    return seconds(job, clock=time.process_time) / (runs * participants) * 1e9


def beside_numpy(job, study, runs, policy, at_least=None, numpy_runs=2000):
    pmf = study.scenarios["timed"].probabilities
    ours = nanoseconds(study, runs)
    theirs = numpy_nanoseconds(policy, pmf, study.participants, numpy_runs)
    return Ratio(job, theirs / ours, FASTER, at_least, detail=f"{ours:.3g} ns a decision")


def measure():
    rng = np.random.default_rng()  # new distributions each time, so that nothing is tuned to them
    paper = design(baseline.LEFT_SKEWED, 1000, prior=1)
    job = "Multinomial-TS, 2 arms on 7 points, 1,000 × 10,000"
    yield beside_numpy(job, paper, 10_000, baseline.multinomial(), 15)
    for arms, points in ((5, 5), (3, 11)):
        pmf = rng.dirichlet(np.full(points, 2.0), arms)
        for name, prior in (("`prior = 1`", 1), ("default prior", 2 / points)):
            job = f"{arms} arms on {points} points, {name}"
            yield beside_numpy(
                job, design(pmf, 1000, prior=prior), 5000, baseline.multinomial(prior), 12
            )
    binary = design(baseline.rates(0.9, 0.8), 1000)
    yield beside_numpy("Beta-TS, 2 arms", binary, 10_000, baseline.beta(), 10, 4000)

    ten_arms = design(baseline.TEN_ARMS, 1000, type="kl_ucb")
    yield beside_numpy("KL-UCB, 10 arms", ten_arms, 5000, baseline.kl_ucb(), 20, 500)

    plain = nanoseconds(paper, 10_000)
    augmented = nanoseconds(design(baseline.LEFT_SKEWED, 1000, prior=1, augment=100), 10_000)
    yield Ratio("`augment = 100`", augmented / plain, "× the time of `augment = 0`", at_most=2)
    # In turns, since a shared machine can be slow for seconds at a time.
    one, two = np.min([[nanoseconds(paper, 10_000, n) for n in (1, 2)] for _ in range(4)], axis=0)
    yield Ratio("two threads", one / two, "× as fast as one", 1.8)

    many = design(rng.dirichlet(np.ones(7), 100), 1000)
    yield beside_numpy("100 arms on 7 points", many, 320, baseline.multinomial(2 / 7), None, 64)
    long = design(rng.dirichlet(np.ones(101), 2), 1000)
    yield beside_numpy("2 arms on 101 points", long, 960, baseline.multinomial(2 / 101), None, 200)
    few = design(baseline.LEFT_SKEWED, 100_000, prior=1)
    yield beside_numpy("4 runs of 100,000 participants", few, 4, baseline.multinomial(), None, 4)
    small = design(baseline.LEFT_SKEWED, 100, prior=1)
    yield beside_numpy(
        "100 runs of 100 participants", small, 100, baseline.multinomial(), None, 100
    )


if __name__ == "__main__":
    report(measure())
