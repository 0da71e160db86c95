import pytest
from support.models import Http
from support.repo import only

CODE = "# Replicas are told of each log-out.\ndef log_out(bus, token):\n    bus.publish(token)\n"
NOTHING = {"path": "", "line": 0, "quote": ""}


@pytest.fixture
def objection(scene):
    """The id of a saved objection to the plan, which a change then carries out."""
    found = scene.json()["findings"][0]["id"]
    scene.repo.change(only(), {"shop/sessions.py": CODE, "NEWS.md": "Replicas are in step.\n"})
    reply(scene)
    return found


def reply(scene, *, departures=(), answers=()):
    scene.server.on("FollowUp", {"departures": list(departures), "answers": list(answers)})


def answer(objection, path, quote):
    said = {"objection": objection, "explanation": "It is published.", "prevented": True}
    return {**said, "path": path, "line": 1, "quote": quote}


def test_the_plan_and_its_critique_go_to_the_follow_up_and_not_to_the_defect_search(
    scene, objection, nowhere
):
    scene.file = nowhere / "saved-on-windows.md"
    scene.file.write_bytes(b"\xef\xbb\xbf" + scene.example.replace("\n", "\r\n").encode())
    review = scene.review()
    for words in ("Halve the time", scene.reason()["scenario"]):
        assert words in scene.sent("FollowUp") and words not in scene.sent("Objections")
    assert "bus.publish(token)" in scene.sent("FollowUp")
    assert (review.rules(), review["verdict"]) == (["objection-unanswered"], "needs-human")
    assert review["findings"][0]["severity"] == "high"


def test_steps_that_were_not_carried_out_are_reported_if_their_quotes_are_real(scene, objection):
    def departure(step, kind, **code):
        return {"step": step, "kind": kind, "explanation": f"No: {step}.", **NOTHING, **code}

    code = {"path": "shop/sessions.py", "quote": "bus.publish(token)"}
    departures = [
        departure("Export the hit rate", "missing"),
        departure("deletes the token from the store", "contradicted", **code),
        departure("Keep at most 50,000 entries", "contradicted"),
        departure("Send a welcome email", "missing"),
    ]
    reply(scene, departures=departures, answers=[answer(objection, **code)])
    review = scene.review()
    assert (review.rules(), len(review["dismissed"])) == (["step-contradicted", "step-missing"], 2)
    assert any("points to shop/sessions.py:3" in note for note in review["notes"])


@pytest.mark.parametrize(
    ("path", "quote"),
    [
        ("shop/sessions.py", "bus.broadcast(token)"),
        ("shop/sessions.py", "# Replicas are told of each log-out."),
        ("NEWS.md", "Replicas are in step."),
    ],
)
def test_only_real_code_answers_an_objection(scene, objection, path, quote):
    reply(scene, answers=[answer(objection, path, quote)])
    assert scene.review().rules() == ["objection-unanswered"]


def test_a_later_critique_that_fails_or_asks_no_model_loses_no_objection(scene, objection):
    scene.server.on("Critique", Http(401))
    assert scene.run("--no-cache").exit_code == 3
    assert scene.run("--no-model").exit_code == 0
    assert scene.review().rules() == ["objection-unanswered"]


def test_a_plan_with_no_saved_critique_says_so(scene, objection):
    scene.file.write_text("Publish each log-out.\n")
    review = scene.review()
    assert "there is no saved critique" in review.check("plan")["summary"]
    assert any("Run `review plan`" in note for note in review["notes"])


def test_a_comparison_that_fails_is_incomplete(scene, objection):
    scene.server.on("FollowUp", "All done.")
    review = scene.review()
    assert (review["verdict"], review.check("plan")["status"]) == ("incomplete", "error")


def test_with_no_model_the_comparison_is_shown_as_skipped(scene, objection):
    assert scene.review("--no-model").check("plan")["status"] == "skipped"


def test_a_critique_that_cannot_be_saved_says_so(scene, monkeypatch):
    monkeypatch.setenv("DEMUR_CACHE_DIR", str(scene.file))
    report = scene.json()
    assert len(report["findings"]) == 1 and "could not be saved" in report["notes"][0]
