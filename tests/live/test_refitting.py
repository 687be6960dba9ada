import threading

import numpy as np
import pytest

from armwise import Experiment, audit, register_model
from armwise.models import registry
from tests.live.studies import COVARIATES, design, enrol
from tests.storage.databases import sql


class Sampler:
    """A model whose posterior the test dictates: the first arm leads by `lead` sds."""

    def __init__(self):
        self.lead, self.mixes, self.threads = 1.0, True, set()
        self.may_finish = threading.Event()
        self.may_finish.set()

    def __call__(self, data, rng):
        self.threads.add(threading.current_thread())
        assert self.may_finish.wait(60)
        draws = rng.normal(size=(4, 1000, 2))
        draws[..., 0] += self.lead * 2**0.5
        draws[0] += 0 if self.mixes else 10
        return draws


@pytest.fixture
def sampler(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    register_model("dictated", sampler := Sampler())
    return sampler


def test_participants_do_not_wait_for_a_fit(file, sampler):
    sampler.may_finish.clear()
    with Experiment(design({"model": "dictated"}), file) as experiment:
        enrol(experiment, 5)
        assert (experiment.export()["p_fresh"] == 0.5).all()
        sampler.may_finish.set()
    assert threading.current_thread() not in sampler.threads
    with Experiment(design({"model": "dictated"}), file) as experiment:
        assert "to 5 outcomes" in experiment.status().fit


def test_the_last_good_fit_stays_when_one_fails(db, sampler, caplog):
    with Experiment(design({"model": "dictated"}), db) as experiment:
        for number, (lead, mixes) in enumerate([(1, True), (-1, False), (-1, True)]):
            sampler.lead, sampler.mixes = lead, mixes
            enrol(experiment, 1, first=number)
            experiment.refit()
            status = experiment.status()
            assert bool(status.fit_problems) == ("failed" in status.fit) == (not mixes)
        experiment.assign("last")
        log = experiment.export()
    assert log["p_fresh"].tolist() == pytest.approx([0.5, 0.841, 0.841, 0.159], abs=0.025)
    assert log["p_fresh"][1] == log["p_fresh"][2]
    assert ["failed" in note for note in log["model fit"]] == [False, False, True, False]
    assert "the last good fit stays in force" in caplog.text
    sampler.threads.clear()
    assert audit(db).passed
    assert not sampler.threads  # the audit ran no sampler


def test_only_fits_that_were_used_are_kept(file, sampler):
    with Experiment(design({"model": "dictated", "batch_size": 4}), file) as experiment:
        for number in range(10):
            enrol(experiment, 1, first=number)
            experiment.refit()
    assert sql(file, "SELECT count(*) FROM armwise_fits") == [(3,)]  # two batches, and the newest
    assert audit(file).passed
    sql(file, "UPDATE armwise_fits SET arrays = (SELECT max(arrays) FROM armwise_fits)")
    assert "the draws of the fit" in audit(file).first_difference.problem


def test_a_fit_outlasts_an_amendment_unless_the_model_changes(file, sampler):
    with Experiment(design({"model": "dictated"}), file) as experiment:
        enrol(experiment, 1)
    register_model("other", sampler)
    for model, expected in [("dictated", 0.75), ("other", 0.5)]:
        sampler.may_finish.clear()
        with Experiment(
            design({"model": model, "max_probability": 0.75}), file, amend="why"
        ) as experiment:
            experiment.assign(model)
            sampler.may_finish.set()
            assert experiment.export()["p_fresh"].iloc[-1] == pytest.approx(expected)
    assert audit(file).passed


def test_the_log_exports_where_the_model_is_not_installed(file, sampler, command):
    with Experiment(design({"model": "dictated"}), file) as experiment:
        enrol(experiment, 2)
    assert len(command("export", "--db", file).stdout.splitlines()) == 3


def test_a_contextual_regression_gives_each_participant_their_own_best_arm(file):
    policy = {"model": "logistic", "formula": "sex + arm:sex", "contextual": True, "burn_in": 80}
    study = design(policy, outcome={"type": "binary"}, covariates=COVARIATES)
    rng = np.random.default_rng(1)
    with Experiment(study, file) as experiment:
        with experiment.journal.transaction():
            for number in range(80):
                arm = experiment.assign(number, risk=0, sex="fm"[number % 2]).arm
                suits = (arm == "fresh") == (number % 2 == 0)
                experiment.record(number, bool(rng.random() < (0.85 if suits else 0.15)))
        experiment.refit()
        experiment.assign("woman", risk=0, sex="f")
        experiment.assign("man", risk=0, sex="m")
        woman, man = experiment.export()["p_fresh"][80:]
        assert experiment.status().arms[0].allocation is None
    assert woman > 0.95 > 0.05 > man
    assert audit(file).passed


def test_a_population_may_lack_a_covariate_that_the_formula_does_not_use(file, tmp_path):
    (people := tmp_path / "people.csv").write_text("risk\n1\n2\n4\n")
    policy = {"model": "ordinal", "formula": "arm + risk", "population": str(people)}
    study = design(policy | {"batch_size": 4}, covariates=COVARIATES)
    for first in (0, 8):  # opened again, it finds no change
        with Experiment(study, file) as experiment:
            for who in range(first, first + 8):
                experiment.assign(who, risk=who % 3, sex="f")
                experiment.record(who, 1 + who % 7)
                experiment.refit()
            log = experiment.export()
    assert log["p_fresh"].iloc[-1] != 0.5
    assert audit(file).passed
