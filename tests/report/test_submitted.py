"""A researcher's formulas, from the form to every later report."""

import html

import pytest

from evoquant_core.errors import FormulaError
from evoquant_core.executor import InProcess
from evoquant_core.report.html import study_page
from evoquant_core.report.render import markdown
from evoquant_core.report.render.evidence import why_stopped
from evoquant_core.report.views.submissions import judged_formulas, waiting_formulas
from evoquant_core.study.run.cycle import run_cycle
from evoquant_core.study.run.submitting import submit
from support import BLIND, LENIENT, PLANTED, new_study

BACKWARDS, USELESS, LATE = "-TS_Ratio( volume,20 )", "(close<open)*returns", "ts_std(returns,7)"


@pytest.fixture(scope="module")
def study(planted, tmp_path_factory):
    study = new_study(tmp_path_factory.mktemp("submitted") / "s", planted.prices, BLIND | LENIENT)
    submit(study, {BACKWARDS: "", USELESS: ""})
    for _ in range(2):
        run_cycle(study, InProcess())
    submit(study, {LATE: ""})
    return study


def test_each_keeps_its_text_and_its_latest_verdict(study):
    kept, dropped = judged_formulas(study, 1)
    assert (kept.typed, kept.cycle, kept.reversed) == (BACKWARDS, 1, True)
    assert (kept.verdict.expression, kept.verdict.outcome) == (PLANTED, "admitted")
    assert (dropped.typed, dropped.cycle, dropped.verdict.outcome) == (USELESS, 0, "rejected")
    assert [one.cycle for one in judged_formulas(study, 0)] == [0, 0]
    assert [(one.typed, one.cycle) for one in waiting_formulas(study)] == [(LATE, 2)]


def test_a_later_report_still_shows_one_that_was_rejected(study):
    page = study_page(study, InProcess())
    section = page.partition('<h2 id="submitted">')[2].partition("</table>")[0]
    first, second = html.unescape(section).split("<tr><td")[1:]
    assert BACKWARDS in first
    assert (
        f"Admitted. The opposite sign did better on development, so it was judged as {PLANTED}"
        in first
    )
    assert USELESS in second
    assert "Rejected." in second
    assert why_stopped(judged_formulas(study, 0)[1].verdict) in second
    assert USELESS not in section, "its < is escaped"


def test_the_artifact_puts_each_verdict_under_the_typed_text(study):
    entries = html.unescape(markdown.submitted("s", study)).split("#### ")[1:]
    beginnings = (LATE, "It waits for cycle 2."), (BACKWARDS, "Admitted."), (USELESS, "Rejected.")
    for entry, (typed, verdict) in zip(entries, beginnings, strict=True):
        assert entry.startswith(f"{typed}\n\n- **Verdict:** {verdict}")


def test_a_cycle_that_only_keeps_the_library_admits_nothing_new(study):
    first, second = (markdown.verdict(study, cycle) for cycle in (0, 1))
    assert first.startswith("1 new factor(s) admitted in cycle 0, and the library holds 1.")
    assert second.startswith("No new factor admitted in cycle 1, and the library holds 1.")


def test_every_typo_of_every_formula_is_named(study):
    with pytest.raises(FormulaError) as refusal:
        submit(study, {"ts_meen(clse, 5) / clse + volum": "", "returns": "", "cs_rnk(x": "line 3"})
    count, first, second = str(refusal.value).splitlines()
    assert count == "2 formulas are refused, so none is queued."
    for typo, meant in {"ts_meen": "ts_mean(", "clse": "'close'", "volum": "'volume'"}.items():
        assert first.count(f"{typo!r}; the nearest is {meant}") == 1
    assert second.startswith("line 3: Cannot use the formula 'cs_rnk(x'")
    assert len(waiting_formulas(study)) == 1
