import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import armwise

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_help_loads_neither_numpy_nor_numba():
    line = [sys.executable, "-X", "importtime", "-m", "armwise", "--help"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert "simulate" in done.stdout
    assert re.search(r"\btyper\b", done.stderr)
    assert not re.search(r"\b(numpy|numba)\b", done.stderr)


def test_the_mturk_example_gives_the_papers_share_in_every_output(command, tmp_path):
    outputs = "--json", "--runs-file", "runs.csv", "--out", "report.html"
    found = json.loads(
        command("simulate", EXAMPLES / "mturk.toml", "--runs", 4000, *outputs).stdout
    )
    study = armwise.simulate(EXAMPLES / "mturk.toml", runs=4000, seed=found["seed"])
    assert found == study.to_dict()
    assert found["results"][0]["metrics"]["best_arm_share"]["value"] == pytest.approx(
        0.86, abs=0.02
    )
    runs = pd.read_csv(tmp_path / "runs.csv")
    assert list(runs) == [
        "policy",
        "scenario",
        "run",
        "participants",
        "regret",
        "n_fresh",
        "n_better",
    ]
    pd.testing.assert_frame_equal(runs, study.runs, check_dtype=False)
    assert str(found["seed"]) in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_init_writes_a_design_that_runs_and_never_overwrites_one(command, tmp_path):
    assert command("init", "new/folder").returncode == 0
    assert "regret" in command("simulate", "new/folder/study.toml", "--runs", 50).stdout
    (tmp_path / "study.toml").write_text("mine")
    assert command("init").returncode == 2
    assert (tmp_path / "study.toml").read_text() == "mine"


@pytest.mark.parametrize(
    "arguments",
    [
        ["--runs-file", "mturk.csv"],
        ["--out", "no/r.html"],
        ["--out", "r.pdf"],
        ["--policy", "eqal"],
    ],
    ids=str,
)
def test_bad_input_exits_with_2_and_loses_nothing(arguments, command, tmp_path):
    for name in ("mturk.toml", "mturk.csv"):
        shutil.copy(EXAMPLES / name, tmp_path)
    done = command("simulate", "mturk.toml", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("Error: ")
    assert (tmp_path / "mturk.csv").read_bytes() == (EXAMPLES / "mturk.csv").read_bytes()


def test_long_work_shows_progress_and_ctrl_c_stops_it(tmp_path):
    design = (EXAMPLES / "mturk.toml").read_text().replace("= 110", "= 10_000_000")
    (tmp_path / "long.toml").write_text(design)
    # A test run in the background would hand down an ignored Ctrl-C.
    program = (
        "import signal as s; s.signal(s.SIGINT, s.default_int_handler); import armwise.__main__"
    )
    line = [sys.executable, "-c", program, "simulate", "long.toml", "--scenario", "no_difference"]
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(text.startswith("Simulating") for text in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == 130
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()


def test_tables_print_where_the_code_page_lacks_their_signs(command):
    legacy = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = command("simulate", EXAMPLES / "mturk.toml", "--runs", 5, env=legacy, encoding="utf-8")
    assert "─" in done.stdout
