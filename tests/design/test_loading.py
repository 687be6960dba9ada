import copy
import json
import pickle
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

import armwise

GOOD = {
    "arms": ["a", "b"],
    "participants": 12,
    "outcome": {"type": "rating", "scale": [1, 3]},
    "policies": {"p": {"type": "thompson"}},
    "scenarios": {"s": {"probabilities": [[0.2, 0.3, 0.5], [0.5, 0.3, 0.2]]}},
}
NAN = float("nan")


def changed(key, value, tables=GOOD):
    tables = table = copy.deepcopy(tables)
    *parents, last = key.split(".")
    for parent in parents:
        if not isinstance(table.get(parent), dict):
            table[parent] = {}
        table = table[parent]
    table[last] = value
    return tables


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("participant", 5, 'Did you mean "participants"?'),
        ("policies.p.burnin", 5, 'Did you mean "burn_in"?'),
        ("policies.p.type", "thomson", 'Did you mean "thompson"?'),
        ("outcome.type", "ratings", 'Did you mean "rating"?'),
        ("data.outcom", "Q1", 'Did you mean "outcome"?'),
        ("scenarios.s.control", "a", "to the top"),
        ("data.control", "a", "to the top"),
        ("control", "A", 'Did you mean "a"?'),
        ("arms", ["a", "A "], "listed twice"),
        ("arms", ["a"], "at least 2"),
        ("arms", [str(n) for n in range(101)], "limit is 100"),
        ("participants", 10**7 + 1, "at most 10,000,000"),
        ("participants", "110", "without quotes"),
        ("outcome.scale", [0, 101], "limit is 101"),
        ("outcome.scale", [7, 1], "lowest and the highest"),
        ("outcome.scores", [3, 2, 1], "higher_is_better"),
        ("outcome.labels", ["x", "y"], "Give 3"),
        ("policies.p.prior", [1, 1], "Give 3"),
        ("policies.p.prior", 0, "from 0.001"),
        ("policies.p.model", "logistic", "does not suit"),
        ("policies.p.cutoff", 2, "does not use it"),
        ("policies.p.budget", 2, "does not use it"),
        ("policies.p.arm_priors.c", 1, "no such arm"),
        ("policies.p.min_probability", 0.6, "add up to 1.2"),
        ("policies.p.max_probability", [0.4, 0.4], "add up to 0.8"),
        ("policies.p.control_share", 0.4, "needs a control"),
        ("scenarios.s.probabilities", [[0.2, 0.3, 0.5]], "Give 2"),
        ("scenarios.s.probabilities", [[0.5, 0.5], [0.5, 0.5]], "Give 3"),
        (
            "scenarios.s.probabilities",
            [[0.2, 0.3, 0.5], [0.6, -0.1, 0.5]],
            "row 2, entry 2 is -0.1",
        ),
        ("scenarios.s.probabilities", [[0.2, 0.3, NAN], [0.2, 0.3, 0.5]], "row 1, entry 3 is nan"),
        ("scenarios.s.probabilities", [[0.2, 0.3, 0.54], [0.2, 0.3, 0.5]], '"a" adds up to 1.04'),
        ("scenarios.s.rates", [0.1, 0.2], "does not suit a rating"),
        ("scenarios.s.counts", [[1, 1, 1]] * 2, "Keep one"),
        ("scenarios.s.delay", 10**6, "limit is 100,000"),
        ("scenarios.s.missing", [0.1], "Give 2"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_design_names_the_file_the_key_and_the_mend(key, value, words, tmp_path):
    file = tmp_path / "bad.toml"
    file.write_text(tomli_w.dumps(changed(key, value)))
    with pytest.raises(armwise.ArmwiseError) as caught:
        armwise.load_design(file)
    assert f"bad.toml: {key}: " in str(caught.value)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    "content",
    [
        b"arms = [",
        b"name = \x93x\x94",
        b"x = " + b"[" * 10**5,
        b"#" * 6_000_000,
        b"self = 1",
        b"a" + b'.a . "b"' * 10**5 + b" = 1",
        b"",
        None,
    ],
    ids=["syntax", "encoding", "nesting", "size", "python", "dots", "empty", "absent"],
)
def test_an_unreadable_file_gets_a_plain_error(content, tmp_path):
    file = tmp_path / "bad.toml"
    if content is not None:
        file.write_bytes(content)
    with pytest.raises(armwise.ArmwiseError, match=r"bad\.toml: "):
        armwise.load_design(file)


@pytest.mark.parametrize(
    ("text", "mend"),
    [
        ("name = “x”", "straight quotes"),
        ("x\xa0= 1", "non-breaking"),
        ("x = False", "small letters"),
        ('data = "C:\\Users\\pilot.csv"', "between its folders"),
        ("[policies.my policy]", "without spaces"),
        ("[outcome]\n[outcome]", "only once"),
        ("x = .5", "digit before"),
        ("x = 0,125", "digit before"),
        ("x = 1,000", "without commas"),
        ("x = 10%", "10% is 0.1"),
        ("x = [\n[1, 2]\n[3, 4]]", "comma"),
        ("name = Study", "text in quotes"),
    ],
)
def test_a_slip_in_toml_gets_its_own_mend(text, mend, tmp_path):
    (tmp_path / "bad.toml").write_text(text, encoding="utf-8")
    with pytest.raises(armwise.DesignError, match=mend):
        armwise.load_design(tmp_path / "bad.toml")


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_saved_by_notepad_is_the_same_design(newline, tmp_path):
    file = tmp_path / "study.toml"
    file.write_text(tomli_w.dumps(GOOD), encoding="utf-8-sig", newline=newline)
    design = armwise.load_design(file)
    assert design.to_dict() == GOOD == pickle.loads(pickle.dumps(design)).to_dict()


def test_a_design_built_from_numpy_values_can_be_saved(tmp_path):
    scenarios = {"s": {"counts": np.ones((2, 3), int)}, "t": {"data": Path("pilot.csv")}}
    given = {"name": 'a,\n  "b"', "participants": np.int64(12), "scenarios": scenarios}
    design = armwise.Design(**GOOD | given)
    (tmp_path / "saved.toml").write_text(design.to_toml())
    assert armwise.load_design(tmp_path / "saved.toml").to_dict() == design.to_dict()
    assert design.scenarios["s"].counts == [[1, 1, 1]] * 2


def test_settings_that_need_the_truth_are_refused_outside_a_simulation():
    for policy in ({"type": "oracle"}, {"type": "thompson", "model": "normal", "sd": "true"}):
        with pytest.raises(armwise.ArmwiseError, match="simulation"):
            armwise.Design(**changed("policies.p", policy)).allocator()


def test_the_template_has_a_burn_in_and_a_floor():
    template = Path(armwise.__file__).parent / "design" / "template.toml"
    first = next(iter(armwise.Design(**tomllib.loads(template.read_text())).policies.values()))
    assert first.burn_in > 0
    assert first.min_probability > 0


KEYS = [
    *["name", "arms", "control", "outcome", "policies", "scenarios", "covariates.x", "data.arm"],
    *(f"outcome.{key}" for key in ["type", "scale", "scores", "labels", "higher_is_better"]),
    *(f"policies.p.{key}" for key in armwise.Design(**GOOD).policies["p"].model_dump()),
    *(f"scenarios.s.{key}" for key in armwise.Design(**GOOD).scenarios["s"].model_dump()),
    *(f"stopping.{key}" for key in ["looks", "superiority", "inferiority", "equivalence"]),
]
WORDS = ["", "a", "true", "sqrt", "n/2N", "normal", "beta", "kl_ucb", "binary", "mean", "sd", "\0"]
VALUES = st.recursive(
    st.sampled_from([0, 1, 2, -1, 0.1, 0.5, 1e-300, 1e15, 1e300, 10**30, NAN, True, *WORDS]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=2)
    ),
    max_leaves=7,
)


@settings(max_examples=1500)
@given(st.lists(st.tuples(st.sampled_from(KEYS), VALUES), min_size=1, max_size=2))
def test_any_design_is_simulated_or_plainly_refused(edits):
    tables = GOOD
    for key, value in edits:
        tables = changed(key, value, tables)
    try:
        study = armwise.simulate(armwise.Design(**tables), runs=3, seed=1, threads=1)
    except armwise.ArmwiseError:
        return
    json.dumps(study.to_dict(), allow_nan=False)
    assert "nan" not in repr(study)
