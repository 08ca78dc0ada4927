"""The report as a page and as figures. What a browser makes of it is tested in tests/pages."""

import io
import re
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from studies import rows

import infoyield.report.reporter
from infoyield import InputError, Study
from infoyield.report.plots.drawing import fitted

NAMES = ["<script>", "_cost in $ and $"]
SECTIONS = [
    "Data and predictions",
    "Probabilities and parameters",
    "Where the information is",
    "Replicates and controls",
    "Surprises and residuals",
    "Plate layout",
    "Methods",
]


def study(**keys):
    written = {
        "factors": {"dose": [1, 2, 4], "_strain": ["$\\wild$", "突变体"]},
        "parameters": {"gain": [0.1, 0.2]},
        "hypotheses": {
            NAMES[0]: {"predict": {"grew": "bernoulli(gain*dose)"}},
            NAMES[1]: {"predict": {"grew": "bernoulli(gain)"}},
        },
        "data": rows(dose=[4, 2], _strain=["$\\wild$", "突变体"], grew=[1, 0]),
    }
    return Study(**written | keys)


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.fixture(scope="module")
def report():
    return study().report(runs=3, wells=96)


@pytest.fixture(scope="module")
def page(report, tmp_path_factory):
    return report.save(tmp_path_factory.mktemp("page") / "report.html").read_text("utf-8")


def test_the_advice_leads_and_the_sections_follow(page):
    assert re.findall("<h2>(.*?)</h2>", page)[: len(SECTIONS)] == SECTIONS
    assert page.index("Next, do these 3 runs") < page.index("<h2>")
    assert "<script" not in page


def test_with_no_plate_there_is_no_section_for_one():
    shown = Study(hypotheses={"a": {"predict": {"y": "bernoulli(0.5)"}}}).report()._repr_html_()
    assert re.findall("<h2>(.*?)</h2>", shown)[:6] == [*SECTIONS[:5], "Methods"]
    assert "--wells" not in shown


def test_the_same_study_gives_the_same_page_whatever_the_callers_style(page, tmp_path):
    with matplotlib.rc_context({"lines.linewidth": 9, "font.family": "serif"}):
        again = study().report(runs=3, wells=96).save(tmp_path / "again.html")
    assert again.read_text("utf-8") == page


def test_figures_keep_names_as_text_and_need_no_pyplot(report, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    before, figures = matplotlib.rcParams["text.parse_math"], report.figures()
    assert len(figures) == 7
    assert all(isinstance(figure, Figure) for figure in figures.values())
    assert {"_strain = $\\wild$", "_strain = 突变体"} <= set(texts(figures["data"]._repr_svg_()))
    assert set(NAMES) <= set(texts(figures["probabilities"]._repr_svg_()))
    figures["probabilities"].savefig(picture := io.BytesIO(), format="png")
    assert picture.getvalue().startswith(b"\x89PNG")
    assert matplotlib.rcParams["text.parse_math"] == before


def test_the_bars_and_the_star_are_the_answers_own(report):
    bars = report.figure("probabilities").axes[0].containers[1]
    chances = sorted((one.probability for one in report.status.hypotheses.values()), reverse=True)
    assert [bar.get_width() for bar in bars] == chances
    best = report.plan.experiments[0]
    (star,) = (one for one in report.figure("information").axes[0].lines if one.get_marker() == "*")
    assert star.get_xydata().tolist() == [[best.settings["dose"], best.bits]]


def test_a_map_has_each_yield_in_its_cell():
    rivals = {"a": "bernoulli(0.01*u*(7 - v))", "b": "bernoulli(0)"}
    mapped = Study(
        factors={"u": list(range(1, 9)), "v": list(range(1, 7))},
        allow="u + v < 14",
        hypotheses={name: {"predict": {"y": law}} for name, law in rivals.items()},
    )
    cells = mapped.plot("information").axes[0].images[0].get_array()
    assert cells[1, 2] == pytest.approx(mapped.score(rows(u=[3], v=[2])).plans[0].bits)
    assert np.argwhere(cells.mask).tolist() == [[5, 7]]


def test_one_plot_does_not_pay_for_a_plan(monkeypatch):
    monkeypatch.delattr(infoyield.report.reporter, "plan")
    for name in ("data", "probabilities", "parameters", "residuals"):
        assert study().plot(name).axes


def test_a_plot_that_is_absent_says_why():
    with pytest.raises(InputError, match="Did you mean 'residuals'"):
        study().plot("residual")
    with pytest.raises(InputError, match="once there are results"):
        study(data=[]).plot("residuals")


def test_with_every_hypothesis_refuted_sentences_stand_for_plots():
    rivals = {name: {"predict": {"y": f"uniform(0, {top})"}} for name, top in (("a", 1), ("b", 2))}
    report = Study(hypotheses=rivals, data=rows(y=[0.5, 3])).report()
    assert list(report.figures()) == ["data", "probabilities"]
    shown = report._repr_html_()
    assert "no experiment can be scored" in shown
    assert "<html" not in shown
    assert str(report).startswith("No hypothesis fits")
    assert "importance sampling" not in report.methods


def test_long_names_are_shortened_but_stay_distinct():
    one, other = (fitted(f"{'long_name_' * 9}{end}", 18) for end in "AB")
    assert one != other
    assert [len(line) <= 18 for line in one.split("\n")] == [True, True]
    assert fitted("purple = 0, long = 1", 18) == "purple = 0,\nlong = 1"
