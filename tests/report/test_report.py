import pytest

import armwise
from tests.simulation.trial_designs import EXAMPLE

DESIGN, DATA = EXAMPLE.with_name("mturk.toml"), EXAMPLE.with_name("mturk.csv")


def test_a_report_shows_its_charts_in_a_notebook_and_saves_as_a_page(tmp_path):
    report = armwise.Report(armwise.allocate(DESIGN, DATA))
    assert "<img" in report._repr_html_()
    assert "<style" not in report._repr_html_()
    report.save(tmp_path / "wave.html")
    assert report._repr_html_() in (tmp_path / "wave.html").read_text(encoding="utf-8")
    for name in ("data.csv", "no/wave.html"):
        with pytest.raises(armwise.ArmwiseError):
            report.save(tmp_path / name)
        assert not (tmp_path / name).exists()


def test_only_some_results_have_a_report():
    with pytest.raises(armwise.ArmwiseError, match="simulate, tune, allocate or analyse"):
        armwise.Report(armwise.load_design(DESIGN))
