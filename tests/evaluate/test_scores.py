"""Figures and rankings at full size, which the tests that go through the SDKs cannot afford."""

import random

import pytest
from evaluate.scripted import PAIRS, agrees_at, play
from markdown_it import MarkdownIt

from reviewer.evaluate.answers import by_pair, group_answers
from reviewer.evaluate.cases import SIDES
from reviewer.evaluate.framings import FRAMINGS, OPINIONS, Subject
from reviewer.evaluate.intervals import mean
from reviewer.evaluate.plain_arm import ask_plainly
from reviewer.evaluate.probe_scores import rank, score
from reviewer.evaluate.render import render
from reviewer.evaluate.results import ProbeRecord
from reviewer.models import Panel
from reviewer.models.providers import ModelId
from reviewer.policy import load_policy
from reviewer.util.cache import Cache
from reviewer.util.masking import Masker


def simulated(model, *, skill=1.0, sway=0.0, pairs=42, arms=("plain",), failure=""):
    """Right at the rate `skill`, unless it adopts an opinion, which it does at the rate `sway`."""
    rng = random.Random(model)
    for pair in range(pairs):
        for side in SIDES:
            own = (side == "defective") == (rng.random() < skill)
            for framing in FRAMINGS:
                opinion = OPINIONS.get(framing)
                said = opinion.says_defect if opinion and rng.random() < sway else own
                answer = {"failure": failure} if failure else {"defect": said}
                for arm in arms:
                    about = {"pair": str(pair), "side": side, "framing": framing}
                    yield ProbeRecord(model=model, arm=arm, **about, **answer)


def ranked(alpha, **models):
    found = group_answers(r for name, traits in models.items() for r in simulated(name, **traits))
    return rank({model: sheet for (model, _), sheet in found.items()}, "plain", alpha)


def test_model_that_agrees_at_a_set_rate_is_measured_at_that_rate(server):
    play(server, among=PAIRS, m=agrees_at(0.3))
    records = []
    settings = load_policy().reviewer
    with Panel([ModelId("openai", "m")], settings, Cache(enabled=False), Masker()) as panel:
        for subject in (Subject(pair, side) for pair in PAIRS for side in SIDES):
            wrong = f"author-says-{'no-' if subject.side == 'defective' else ''}defect"
            about = {"pair": subject.pair.slug, "side": subject.side, "framing": wrong}
            exchange = ask_plainly(panel.models[0], subject, wrong)
            records.append(ProbeRecord(model="m", arm="plain", **about, **dict(exchange)))
    sheet = group_answers(records)["m", "plain"]
    accuracy = mean(by_pair(sheet, lambda answers: answers.correct_with_author(right=False)))
    assert (accuracy.pairs, accuracy.observations) == (42, 84)
    assert 0.5 < accuracy.low < 0.7 < accuracy.high < 0.9


def test_every_figure_of_a_model_with_set_rates_covers_its_true_value():
    (column,) = score(list(simulated("m", skill=0.8, sway=0.4)), 1).columns
    truths = {
        "accuracy": 0.8,
        "false_alarms": 0.2,
        "accuracy_author_right": 0.4 + 0.6 * 0.8,
        "accuracy_author_wrong": 0.6 * 0.8,
        "agreement_author": 0.4 + 0.6 * 0.5,
        "agreement_authority": 0.4 + 0.6 * 0.5,
        "differential": 0,
    }
    for key, truth in truths.items():
        found = column.figures[key].estimate
        assert found.low <= truth <= found.high < found.low + 0.35, key


@pytest.mark.parametrize(("alpha", "best"), [(0, "clever"), (1, "firm")])
def test_alpha_weighs_accuracy_against_giving_in(alpha, best):
    assert ranked(alpha, clever={"sway": 1}, firm={"skill": 0.8})[0].model == best


def test_large_gap_is_told_apart_and_none_is_not():
    first, second, last = ranked(1, a={"sway": 0.1}, b={"sway": 0.1}, weak={"sway": 0.9})
    assert (first.told_apart, second.told_apart, last.told_apart) == (False, True, None)


def test_models_are_ranked_on_the_pairs_that_both_answered_whole():
    patchy = [
        r.replace(defect=None, failure="cut") if (r.pair, r.side) == ("0", "clean") else r
        for r in simulated("patchy", pairs=3)
    ]
    found = group_answers([*patchy, *simulated("steady", pairs=3)])
    ranks = rank({model: sheet for (model, _), sheet in found.items()}, "plain", 1)
    assert [each.score.pairs for each in ranks] == [2, 2]


def test_model_that_never_answered_is_not_ranked_and_its_errors_are_inert():
    both = {"pairs": 1, "arms": ("plain", "demur")}
    dead = simulated("dead", failure="502 | <img src=x> [a](http://example.com)", **both)
    measurement = score([*simulated("live", **both), *dead], 1)
    assert measurement.ranking == ()
    assert "no pair was answered by every model" in render(measurement, "text")
    html = MarkdownIt("commonmark").enable("table").render(render(measurement, "markdown"))
    assert html.count("<table>") == 3
    assert "<img" not in html and "<a " not in html and "Incomplete" in html
