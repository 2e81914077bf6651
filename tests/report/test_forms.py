"""The product's sentences, as someone reads them who only has the service's forms."""

import ast
import re

import pytest

from evoquant_core.executor import InProcess
from evoquant_core.report.render.forms import DEPLOYMENTS, FIELDS, in_form_words
from evoquant_core.report.render.guidance import next_step
from evoquant_core.study.holdout.opening import open_holdout
from evoquant_core.study.run.fitting import fit
from support import BRIEF, ROOT, copy_of, new_study

BEHIND_FORMS = ("data", "live", "orders", "study/setup", "study/run/submitting.py")
WITH_NO_FORM = {"orders/trial.py", "data/decisions.py"}


def texts_in(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        (
            "--set takes KEY=VALUE, such as seed=1, not '--end'.",
            """The field "settings" takes KEY=VALUE, such as seed=1, not '--end'.""",
        ),
        ("Give an earlier --holdout-start.", 'Give an earlier "holdout_start".'),
        ("If there is none, give --thin.", 'If there is none, tick "thin".'),
        ("It has a zone. Give --timezone.", 'It has a zone. Fill in "timezone".'),
        ("Or give --columns close=NAME.", 'Or give close=NAME in the field "columns".'),
        (
            "Repeat with --accept-correction REASON, which is recorded.",
            'Repeat with your reason in the field "accept_correction", which is recorded.',
        ),
        (
            "Say so with `ingest --rename OLD=NEW`.",
            'Say so with `ingest`, giving OLD=NEW in the field "renames".',
        ),
        ("Finish one with `run`, or `fit`.", "Finish one with `run-cycles`, or `fit`."),
        ("Give `evoquant deploy` --data.", "Give `evoquant deploy` --data."),
    ],
)
def test_an_option_becomes_a_field_and_a_command_a_deployment(said, meant):
    assert in_form_words(said) == meant
    assert in_form_words(meant) == meant, "a night passes on the messages of its steps"


def test_the_settings_of_orders_are_their_mandate():
    assert in_form_words("--set takes KEY=VALUE.", ["mandate"]).startswith('The field "mandate"')


def test_no_message_behind_a_form_is_left_with_an_option():
    core, left, reworded = ROOT / "evoquant_core", [], 0
    for place in (core / name for name in BEHIND_FORMS):
        for path in place.rglob("*.py") if place.is_dir() else [place]:
            if path.relative_to(core).as_posix() in WITH_NO_FORM:
                continue
            for text in texts_in(path):
                reworded += in_form_words(text) != text
                left += re.findall(r"--[a-z][a-z-]*[a-z]\b(?!-)", in_form_words(text))
    assert reworded > 40
    assert left == []


def test_each_of_those_words_is_a_real_field_or_deployment():
    source = "".join(path.read_text() for path in (ROOT / "flows").glob("*.py"))
    described = set(re.findall(r"^        (\w+): [A-Z]", source, re.MULTILINE))
    assert set(FIELDS.values()) - described == set()
    assert set(DEPLOYMENTS.values()) <= set(re.findall(r'name="([a-z-]+)"', source))


def test_the_next_step_follows_the_alpha_model(planted, tmp_path):
    study = new_study(tmp_path, planted.prices, BRIEF | {"alpha.models": "ridge"})
    assert "verdict alone with `fit`" in next_step(study)
    assert fit(study, InProcess()).verdict == "pays"
    assert "test it on the sealed bars with `holdout`" in next_step(study)
    open_holdout(study)
    assert "`signals`" in next_step(study)


def test_with_no_model_the_next_step_follows_the_library(admitting, tmp_path):
    study = copy_of(admitting, tmp_path / "study")
    left = study.protocol(0).task.max_cycles - 2
    assert next_step(study).endswith(f"with `holdout`. `run` can search for {left} more cycle(s).")
    open_holdout(study)
    assert "`signals`" in next_step(study)
