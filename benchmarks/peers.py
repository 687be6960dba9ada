"""The packages on PyPI that do one of armwise's jobs, each on the same job. One thread.

A simulator's row also gives both sides' share on the better arm, to show that the job is the same.
"""

import time

import numpy as np

import armwise
from benchmarks import baseline
from benchmarks.simulator import design, nanoseconds
from benchmarks.timing import Ratio, report, seconds

PARTICIPANTS = 1000


def with_pymab(policy):
    def simulate(pmf, runs, rng):
        from pymab import BanditEnvironment, Experiment, ExperimentConfig, policies
        from pymab.distributions import BernoulliReward

        result = Experiment(
            environment=BanditEnvironment(means=pmf[:, 1], reward_model=BernoulliReward()),
            policies={"timed": policy(policies, len(pmf))},
            config=ExperimentConfig(horizon=PARTICIPANTS, n_replicates=runs, seed=1),
        ).run()
        return np.mean(result.actions == 0)

    return simulate


def with_mabwiser(pmf, runs, rng):
    from mabwiser.mab import MAB, LearningPolicy

    first = 0
    for run in range(runs):
        bandit = MAB(list(range(len(pmf))), LearningPolicy.ThompsonSampling(), seed=run)
        bandit.fit([], [])
        for _ in range(PARTICIPANTS):
            arm = bandit.predict()
            bandit.partial_fit([arm], [int(rng.random() < pmf[arm, 1])])
            first += arm == 0
    return first / (runs * PARTICIPANTS)


def with_bayesianbandits(pmf, runs, rng):
    from bayesianbandits import Agent, Arm, DirichletClassifier, ThompsonSampling

    first, ratings, cdf = 0, np.arange(pmf.shape[1]), pmf.cumsum(axis=1)[:, :-1]
    for run in range(runs):
        arms = [
            Arm(arm, lambda p: p @ ratings, DirichletClassifier(dict.fromkeys(ratings, 1.0)))
            for arm in range(len(pmf))
        ]
        agent = Agent(arms, ThompsonSampling(), random_seed=run)
        for _ in range(PARTICIPANTS):
            (arm,) = agent.pull()
            agent.update(np.array([(rng.random() >= cdf[arm]).sum()]))
            first += arm == 0
    return first / (runs * PARTICIPANTS)


def beside(job, peer, simulate, pmf, runs, at_least=None, **policy):
    pmf, rng, shares = np.array(pmf), np.random.default_rng(0), []
    simulate(pmf, 1, rng)
    theirs = seconds(lambda: shares.append(simulate(pmf, runs, rng)), 1, time.process_time)
    study = design(pmf, PARTICIPANTS, **policy)
    share = armwise.simulate(study, runs=5000).results[0].shares[:, 0]
    ratio = theirs / (runs * PARTICIPANTS) * 1e9 / nanoseconds(study, 5000)
    detail = f"share {share.mean():.2f}, against {shares[0]:.2f} ± {share.std() / runs**0.5:.2f}"
    return Ratio(job, ratio, f"× as fast as {peer}", at_least, detail=detail)


def beside_bayesian_testing(rng):
    from bayesian_testing.experiments import DiscreteDataTest

    counts = rng.multinomial(100, rng.dirichlet(np.full(7, 2.0)), 3)
    test = DiscreteDataTest(list(range(1, 8)))
    for arm, row in enumerate(counts):
        test.add_variant_data_agg(str(arm), row.tolist())
    drawn = np.array(list(test.probabs_of_being_best().values()))
    gap = abs(armwise.probability_best(counts, prior=1.0) - drawn).max()
    ours = seconds(lambda: armwise.probability_best(counts, prior=1.0), 200)
    ratio, detail = seconds(test.probabs_of_being_best) / ours, f"its 20,000 draws err by {gap:.1g}"
    return Ratio("P(best), 3 arms", ratio, "× as fast as bayesian-testing", detail=detail)


def measure():
    two, ratings = baseline.rates(0.6, 0.5), [[0.05, 0.05, 0.05, 0.1, 0.2, 0.3, 0.25]]
    # A tiny `c` leaves pymab's budget at log t.
    kl_ucb = with_pymab(lambda all_, arms: all_.KLUCBPolicy(n_arms=arms, c=1e-300))
    thompson = with_pymab(lambda all_, arms: all_.BernoulliThompsonSamplingPolicy(n_arms=arms))
    yield beside("KL-UCB, 10 arms", "pymab", kl_ucb, baseline.TEN_ARMS, 100, 100, type="kl_ucb")
    yield beside("Beta-TS, 2 arms", "pymab", thompson, two, 400)
    yield beside("Beta-TS, 2 arms", "MABWiser", with_mabwiser, two, 20)
    ratings.append(baseline.LEFT_SKEWED[0])
    job = "Multinomial-TS, 2 arms on 7 points"
    yield beside(job, "bayesianbandits", with_bayesianbandits, ratings, 10, prior=1)
    yield beside_bayesian_testing(np.random.default_rng())


if __name__ == "__main__":
    report(measure())
