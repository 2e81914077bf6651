import base64
import html
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.padding import Padding
from rich.text import Text

from evoquant_core.protocol import printable
from evoquant_core.report.render import layout, markdown

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MARKUP = ["<b>", "|", "*", "_", "`", "![a](b)", "\n", "\r", "#", "&amp;", "\\", "~~", "a", " ", "-"]
SVG = "{http://www.w3.org/2000/svg}"


@given(st.lists(st.sampled_from(MARKUP), max_size=8).map(lambda parts: f"a{''.join(parts)}z"))
def test_whatever_a_user_wrote_stays_text(words):
    drawn, listed = layout.table("Head"), layout.pairs({"Name": printable(words)})
    drawn.add_row(printable(words))
    page = markdown.page(
        words, markdown.table(["Head"], [[words]]), markdown.blocks([drawn, f"1. {words}", listed])
    )
    lines = [token.children for token in PARSER.parse(page) if token.type == "inline"]
    *plain, fact = [[(one.type, one.content) for one in line if one.content] for line in lines]
    shown = printable(words)
    expected = shown, "Head", shown, "Head", shown, f"1. {shown}"
    assert plain == [[("text", text)] for text in expected]
    assert fact == [("text", "Name:"), ("text", f" {shown}")]


def test_an_indented_finding_is_its_own_words():
    finding = Padding(Text("AAA on Monday\nBBB on Friday", "dim"), (0, 4))
    assert markdown.blocks([finding]) == "AAA on Monday; BBB on Friday"


def test_a_long_sentence_is_a_paragraph_that_can_wrap():
    long = "The verdict. " * 30 + "Test it with `holdout`."
    tokens = PARSER.parse(markdown.blocks([layout.heading(long)]))
    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
    assert [one.content for one in tokens[1].children if one.type == "code_inline"] == [
        "open-holdout"
    ]


def test_the_list_of_studies_has_the_dates_the_verdict_and_the_next_step(admitting):
    manifest = admitting.manifest()
    page = html.unescape(markdown.studies({"one": admitting, "two": "It is damaged."}))
    assert f"from {manifest.train.first} to {manifest.holdout.last}" in page
    assert f"**Holdout:** {manifest.holdout.first} to {manifest.holdout.last}" in page
    assert f"the library holds {len(admitting.library())}" in page
    assert "**Alpha model:** The history is too short" in page
    assert "with `open-holdout`" in page
    assert page.endswith("#### two\n\nIt is damaged.")


def test_the_funnel_runs_from_the_trials_to_the_library(admitting):
    for record in admitting.records():
        gates, stopped, left = zip(*markdown.funnel_rows(record), strict=True)
        assert (left[0], left[-1]) == (record.trials, len(record.library))
        assert sum(stopped) == left[0] - left[-1]
        assert {one.stopped_by.name for one in record.verdicts if one.stopped_by} <= set(gates)


def test_the_picture_puts_each_best_at_its_place_on_the_axis(admitting):
    record = admitting.record(0)
    source = re.search(r"base64,(.*?)\)", markdown.against_nulls("one", record))[1]
    picture = ElementTree.fromstring(base64.b64decode(source))
    labels = {one.text: float(one.get("x")) for one in picture.iter(f"{SVG}text")}
    ticks = {float(text): x for text, x in labels.items() if re.fullmatch(r"[-.\d]+", text)}
    low, high = min(ticks), max(ticks)

    def ir_at(x):
        return low + (x - ticks[low]) / (ticks[high] - ticks[low]) * (high - low)

    dots = [ir_at(float(one.get("cx"))) for one in picture.iter(f"{SVG}circle")]
    assert dots == pytest.approx(sorted(record.null_bests), abs=0.01)
    (real,) = (ir_at(x) for text, x in labels.items() if text.startswith("Real best"))
    assert real == pytest.approx(record.best_ir, abs=0.01)


def test_a_cycle_with_no_valid_trial_has_no_picture(admitting):
    record = admitting.record(0).model_copy(update={"best_ir": None})
    assert "base64" not in markdown.against_nulls("one", record)
