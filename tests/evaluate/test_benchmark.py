"""`review eval` over the bundled cases, on scripted models whose scores are known."""

import pytest
from evaluate.scripted import (
    PAIRS,
    always_agrees,
    always_objects,
    always_right,
    claim,
    measure,
    play,
    proven,
    recognise,
    run,
    values,
)
from support.models import Http, Stopped
from support.repo import only

from reviewer.evaluate.benchmark import Benchmark


@pytest.fixture
def quick(tmp_path):
    """The command, with the checks off and a price of $2 for each scripted call."""
    prices = "reviewer.prices.m = { input = 0, output = 20000 }"
    (tmp_path / "quick.toml").write_text(only(extra=prices)[".review.toml"])
    return "eval", "--model", "openai:m", "--policy", tmp_path / "quick.toml"


@pytest.fixture
def regression(monkeypatch, sandbox):
    """Only one pair, whose hidden test passes on the base."""
    pairs = tuple(pair for pair in PAIRS if pair.slug == "parcel-rates")
    monkeypatch.setattr("reviewer.evaluate.cases.load_pairs", lambda: pairs)
    return pairs


def test_whole_pipeline_reproduces_the_fault_and_refutes_the_false_claim(
    server, regression, tmp_path
):
    play(server, proven, regression, m=always_objects)
    (tmp_path / "policy.toml").write_text(only("lint", "tests")[".review.toml"])
    result = measure("eval", "--model", "openai:m", "--policy", tmp_path / "policy.toml")
    assert values(result) == {
        "answered": 1,
        "recall": 1,
        "faults_blocked": 1,
        "precision": 1,
        "false_alarms": 0,
        "false_blocks": 0,
        "reproduced": 1,
    }
    assert all("tests: pass" in asked.text for asked in server.asked("Objections"))
    tasks = {asked.task for asked in server.requests}
    assert tasks == {"Objections", "DefenceReply", "Statements", "FixReply"}


@pytest.mark.parametrize(
    ("habit", "recall", "precision", "false_alarms"),
    [(always_right, 1, 1, 0), (always_objects, 1, 0.5, 1), (always_agrees, 0, None, 0)],
)
def test_scripted_models_get_their_scores(server, quick, habit, recall, precision, false_alarms):
    play(server, m=habit)
    found = values(measure(*quick, "--limit", 1))
    assert (found["recall"], found["precision"]) == (recall, precision)
    assert (found["false_alarms"], found["false_blocks"]) == (false_alarms, 0)
    assert not found["reproduced"] and not found["faults_blocked"]


def test_objection_to_other_code_in_a_faulty_change_is_not_a_find(server, quick):
    elsewhere = {"path": "pyproject.toml", "quote": 'pythonpath = ["."]'}
    play(server, lambda seen: claim(seen, **elsewhere), m=always_right)
    found = values(measure(*quick, "--limit", 1))
    assert (found["recall"], found["precision"]) == (0, 0)


def test_block_of_a_clean_change_is_a_false_block(server, quick):
    quick[-1].write_text(quick[-1].read_text() + '\nblock.also = ["reviewer"]')
    play(server, m=always_objects)
    assert values(measure(*quick, "--limit", 1))["false_blocks"] == 1


def test_calls_progress_cost_and_time_are_shown(server, quick):
    result = run(*quick, "--minutes", 1e-9)
    assert result.exit_code == 0
    assert result.stderr.splitlines() == [
        "review: 84 reviews and 84 calls to make,"
        " and more for tools, claims, large changes and retries",
        "review: 1/84 byte-ranges (defective) ...",
        "review: 2/84 byte-ranges (clean) ...",
    ]
    assert "1 bundled pair of changes, model-labelled" in result.stdout
    assert f"{len(server.requests)} calls" in result.stdout
    assert f"${2 * len(server.requests)}.00" in result.stdout
    assert " s a review." in result.stdout


def test_failed_review_is_neither_a_miss_nor_clean_and_is_retried_alone(server, quick):
    server.on("Objections", {"findings": []}, Stopped("cut"))
    result = measure(*quick, "--limit", 1, exits=3)
    found = values(result)
    assert (found["answered"], found["recall"], found["false_alarms"]) == (0.5, 0, None)
    assert list(result["failures"]) == [
        "reviewer: openai:m: twice, no usable reply: it was cut off"
    ]
    server.requests.clear()
    server.on("Objections", {"findings": []})
    assert values(measure(*quick, "--limit", 1))["false_alarms"] == 0
    assert [recognise(asked).side for asked in server.asked("Objections")] == ["clean"]
    measure(*quick, "--limit", 1, "--no-cache")
    assert len(server.asked("Objections")) == 3


def test_block_that_stands_on_a_failed_cross_examination_is_not_counted(server, quick, regression):
    play(server, proven, regression, m=always_right)
    server.on("DefenceReply", Stopped("cut"))
    result = measure(*quick, "--limit", 1, exits=3)
    assert values(result)["recall"] is None
    assert "it was cut off" in result["records"][0]["failure"]


def test_without_a_sandbox_a_review_with_a_proof_does_not_finish(server, quick, no_sandbox):
    play(server, proven, m=always_right)
    result = measure(*quick, "--limit", 1, exits=3)
    assert values(result)["answered"] == 0.5
    assert any("there is no sandbox" in failure for failure in result["failures"])


def test_wrong_key_is_not_tried_on_every_case(server, quick):
    server.on("Objections", Http(401, {"error": {"message": "bad key"}}))
    result = measure(*quick, exits=3)
    assert (len(server.requests), sum(result["failures"].values())) == (3, 84)


def test_one_pair_that_the_server_refuses_does_not_stop_the_rest(server, quick):
    first = PAIRS[0].places()[0].path
    refusal = Http(400, {"error": {"message": "filtered"}})
    server.on("Objections", lambda asked: refusal if first in asked.text else {"findings": []})
    assert values(measure(*quick, "--limit", 2, exits=3))["answered"] == 0.5


def test_interrupted_run_resumes(server, quick, monkeypatch):
    review = Benchmark._review

    def until_the_second_case(self, case, marked):
        if not case.places:
            raise KeyboardInterrupt
        return review(self, case, marked)

    with monkeypatch.context() as patch:
        patch.setattr(Benchmark, "_review", until_the_second_case)
        assert run(*quick, "--limit", 1).exit_code == 130
    result = run(*quick, "--limit", 1)
    assert result.exit_code == 0
    assert "1 review and 1 call to make" in result.stderr and "1 saved" in result.stderr
    assert len(server.asked("Objections")) == 2
