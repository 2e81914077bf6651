"""The report, as Chromium shows it."""

import re
import shutil

import numpy as np
import pytest

from browser import chromium
from evoquant_core.evidence.tearsheet import TearsheetBuilder
from evoquant_core.executor import InProcess
from evoquant_core.export import export
from evoquant_core.live.ingestion import Delivery, ingest
from evoquant_core.live.rolling import roll
from evoquant_core.live.signals import issue_signals
from evoquant_core.report.html import study_page
from evoquant_core.report.html.search import SearchSummary
from evoquant_core.report.html.study import _returns
from evoquant_core.study.holdout.opening import open_holdout
from evoquant_core.study.records.cycles import review_of, trials_so_far
from evoquant_core.study.records.ledger import read_ledger
from evoquant_core.study.run.cohorts import context_of
from evoquant_core.study.run.cycle import run_cycle
from evoquant_core.study.run.submitting import submit
from evoquant_core.validation.splits import Splits
from live.markets import bars
from support import (
    BLIND,
    BRIEF,
    LENIENT,
    MARKUP,
    PLANTED,
    copy_of,
    finished_study,
    hostile_study,
    new_study,
)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a study's report. Afterwards, it must have asked for nothing and logged nothing."""
    page, events, file = browser.new_page(), [], tmp_path / "report.html"
    page.on("request", lambda request: events.append(request.url.partition("#")[0]))
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, events.append)

    def open_(study, width=1280, **options):
        file.write_text(study_page(study, InProcess(), **options), encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 900})
        page.goto("about:blank")
        page.goto(file.as_uri())
        return page

    yield open_
    page.close()
    assert set(events) == {file.as_uri()}


@pytest.fixture(scope="module")
def barren(noise, tmp_path_factory):
    overrides = {"nulls.count": 4, "admission.level": 0.2, "search.generations": 2}
    overrides["operators.windows"] = (5, 20, 220, 240, 260, 280)  # so long that the rules drop one
    folder = tmp_path_factory.mktemp("barren") / "study"
    return finished_study(folder, noise.prices, cycles=11, overrides=overrides)


@pytest.mark.parametrize("width", [1280, 360])
def test_it_opens_with_the_answer_and_leads_to_every_finalist(admitting, visit, width):
    page, record = visit(admitting, width), admitting.record(1)
    assert re.fullmatch(f"{len(record.library)} factors? admitted", page.inner_text("main h1"))
    lead = page.inner_text("main .lead")
    for words in (f"{trials_so_far(admitting)} trials in 2 cycles", "once in 20", "is sealed"):
        assert words in lead
    assert {one.outcome for one in record.verdicts} > {"admitted"}
    for verdict in record.verdicts:
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.locator(f"main a[href='#{verdict.id}']").last.click()
        shown = page.inner_text("body")
        assert "gate funnel" not in shown
        assert all(check.sentence in shown for check in verdict.checks)
        # Once from the record, and once as the tear sheet works it out.
        assert f"Development IR\n{verdict.development.ir:.2f} ± " in shown
        assert f"Net IR\n{verdict.development.ir:z.2f}\n± " in shown
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.go_back()


def test_no_table_is_wider_than_a_phone(planted, visit, tmp_path):
    """The page itself fits even if one is, since the table then scrolls inside its card."""
    overrides = BRIEF | LENIENT | {"alpha.models": "ridge", "search.generations": 1}
    study = new_study(tmp_path / "study", planted.prices, overrides, {"sectors": planted.sectors})
    submit(study, {PLANTED: ""})
    run_cycle(study, InProcess())
    page = visit(study, 360)
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    spare = """[...document.querySelectorAll('table')].filter(one => one.offsetParent)
        .map(one => one.parentElement.clientWidth - one.offsetWidth)"""
    in_summary = page.evaluate(spare)
    assert page.locator("main table.wide").count() >= 4
    page.locator("main a[href^='#f-']").first.click()
    assert min(in_summary + page.evaluate(spare)) >= -1


def test_holdout_figures_appear_only_after_an_opening(admitting, visit, tmp_path):
    study = copy_of(admitting, tmp_path / "study")
    head, before = study.history.head, visit(study).content()
    assert "Holdout IR" not in before
    assert study.open(study.location).history.head == head

    (factor, *_) = open_holdout(study).factors
    shutil.rmtree(tmp_path / "study/vault")
    figure, page = f"{factor.holdout.ir:.2f} ± {factor.holdout.ir_error:.2f}", visit(study)
    assert figure not in before
    assert figure in page.inner_text("main")
    assert "confirmed on the holdout" in page.inner_text("main h1")

    earlier = visit(study, cycle=0).inner_text("main")
    assert "not the latest cycle" in earlier
    assert "is opened 1 time(s), but these factors were not scored" in earlier
    run_cycle(study, InProcess())
    assert "had been seen before this cycle ended" in visit(study).inner_text("main")


def test_with_nothing_admitted_it_says_why_and_what_would_help(barren, visit, tmp_path):
    page = visit(barren, 360)
    text = page.inner_text("main")
    assert page.inner_text("main h1") == "Nothing admitted"
    assert (text.count("Lower costs."), text.count("More data.")) == (3, 3)
    stops = {
        one.id: [c.sentence for c in one.checks if c.stops] for one in barren.record(10).verdicts
    }
    nearest = re.search(r"nearest misses\s+(f-\w+)", text)[1]
    p_values = {one.id: one.p_value for one in barren.record(10).verdicts}
    assert p_values[nearest] == min(p_values.values())
    assert all(sentence in text for sentence in stops[nearest])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (tmp_path / "report.html").stat().st_size < 10_000_000

    everything = page.text_content("main")
    reviews = [review_of(barren, cycle) for cycle in range(11)]
    patches = [(review, patch) for review in reviews for patch in review.admitted]
    assert patches
    for review, patch in patches:
        assert all(f"{name} = {review.figures[name]:.3g}" in everything for name in patch.evidence)


@pytest.mark.parametrize("cycle", [0, 10])
def test_the_ledgers_summary_agrees_with_the_records(barren, cycle):
    record, ledger = barren.record(cycle), read_ledger(barren).query("cycle <= @cycle")
    search = SearchSummary.of(barren, record)
    now, _, free = search.cheaper()
    assert now.best_null == search.race()["Best null"].iloc[-1] == max(record.null_bests)
    assert free.best == pytest.approx(ledger.query("world == 0")["gross_ir"].max())
    assert free.best_null == pytest.approx(ledger.query("world > 0")["gross_ir"].max())
    assert search.families.loc[cycle].sum() == pytest.approx(1)
    share = review_of(barren, cycle).figures["search.family_share"]
    assert share in search.families.loc[cycle].tolist()

    child = [trial for trial in search.trials.values() if trial.origin == "crossover"][-1]
    line, _ = search.ancestry(child.id)
    assert line[-1].id == child.id
    assert set(child.parents.split()) <= {trial.id for trial in line}


def test_the_equity_is_that_of_the_recorded_book(admitting):
    context, record = context_of(admitting, 1), admitting.record(1)
    builder = TearsheetBuilder(
        context.panel, context.protocol, Splits.of(context.protocol).development, {}
    )
    library = [context.parse(one.expression) for one in record.admitted]
    returns, held = (
        _returns(admitting, record, builder, library, "equal_weight"),
        record.books["equal_weight"],
    )
    assert np.prod(1 + returns["Net"]) - 1 == pytest.approx(held.cumulative_return)
    assert (returns["Gross"] > returns["Net"]).all()


def test_markup_in_names_and_in_a_models_words_stays_text(noise, server, visit, tmp_path):
    study = hostile_study(tmp_path, noise, server)
    page = visit(study)
    assert page.locator("img, script, iframe").count() == 0
    assert study.name in page.title()
    text = page.text_content("body")
    for whose in ("sector", "symbol", "model"):
        assert f"{MARKUP} {whose}" in text
    assert "to openai/" in text


def test_a_holdout_that_signals_have_read_confirms_nothing_in_the_headline(
    admitting, visit, tmp_path
):
    study = copy_of(admitting, tmp_path / "study")
    issue_signals(study)
    open_holdout(study)
    page = visit(study)
    assert "confirmed" not in page.inner_text("main h1")
    assert "a holdout that had been seen" in page.inner_text("main")
    assert any("no fresh test" in note for note in export(study, tmp_path / "factors.py"))


def test_a_rolled_study_remembers_a_failure_on_its_parents_holdout(planted, visit, tmp_path):
    prices = planted.prices.copy()
    late = prices["timestamp"] >= prices["timestamp"].unique()[464]
    prices.loc[late, "volume"] = np.random.default_rng(0).permutation(prices.loc[late, "volume"])
    settings = BLIND | LENIENT | {"books.kinds": ["long_only"], "books.shorting": False}
    parent = new_study(tmp_path / "one", bars(prices, stop=580), settings)
    submit(parent, {PLANTED: ""})
    run_cycle(parent, InProcess())
    (failed,) = open_holdout(parent).factors
    assert visit(parent).inner_text("main h1") == "1 factor admitted, none confirmed on the holdout"
    ingest(parent, Delivery(bars(prices, 570)))
    child = roll(parent, tmp_path / "two", min_holdout=15)
    run_cycle(child, InProcess())

    text = visit(child).inner_text("main")
    assert f"{failed.id} was not confirmed on an earlier study's holdout" in text
    assert "unknown past of 1 external factor" in text
    assert "Lead over the market" in text
    assert "Equity" not in text
    assert "warning" in text.partition("Is it more than luck")[0]  # it has no --universe
