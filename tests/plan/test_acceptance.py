import re
import tomllib

import pytest
from support.repo import only

from reviewer.languages.python.rules.vetting import flaws_in_text

TESTS = """\
import importlib.util


def replica():
    spec = importlib.util.find_spec("shop.sessions")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_a_look_up_is_cached():
    sessions = replica()
    sessions.user_for({"token": "ann"}, "token")
    assert sessions._CACHE == {"token": "ann"}


def test_a_log_out_reaches_every_replica():
    first, second, store = replica(), replica(), {"token": "ann"}
    first.user_for(store, "token")
    second.log_out(store, "token")
    assert first.user_for(store, "token") is None
"""
AS_PLANNED = """\
_CACHE = {}


def user_for(store, token):
    return _CACHE.setdefault(token, store.get(token))


def log_out(store, token):
    store.pop(token, None)
    _CACHE.pop(token, None)
"""
MENDED = AS_PLANNED.replace("store.get(token))", "store[token]) if token in store else None")
WRITTEN = "tests/acceptance/test_plan.py"


def draft(code=TESTS):
    def reply(asked):
        objection = re.search(r"Objection (\w+):", asked.text)[1]
        purposes = [
            ("test_a_look_up_is_cached", "Add a module-level dictionary", ""),
            ("test_a_log_out_reaches_every_replica", "", objection),
        ]
        keys = "test", "requirement", "objection"
        purposes = [dict(zip(keys, purpose, strict=True)) for purpose in purposes]
        return {"code": code, "purposes": purposes, "untested": ["The metric has no name."]}

    return reply


def write_tests(scene, *replies, folder="tests/acceptance"):
    scene.server.on("AcceptanceTests", *(replies or [draft()]))
    return scene.json("--write-tests", scene.repo.path / folder)


def lock_line(report):
    return report.section("To adopt")[-1].strip("`")


def test_the_whole_way_from_a_plan_to_an_implementation_that_edits_its_tests(scene, sandbox):
    repo = scene.repo
    repo.commit({"tests/test_sessions.py": "def test_other():\n    assert int('1') == 1\n"})
    report = write_tests(scene)
    objection = report["findings"][0]["id"]
    assert report.check("acceptance")["summary"] == "2 tests collected; 1 failing today"
    assert report.section("Acceptance tests") == [
        "`test_a_look_up_is_cached` fails today (AttributeError: module 'shop.sessions' has no"
        " attribute '_CACHE'); drawn from line 15, \"Add a module-level dictionary,\"",
        f"`test_a_log_out_reaches_every_replica` passes today; drawn from objection {objection}",
    ]
    assert report.section("Without an acceptance test") == ["The metric has no name."]
    assert lock_line(report) == 'locked = ["tests/acceptance/**"]'
    assert repo.git("status", "--porcelain", "-uall") == f"?? {WRITTEN}"

    # The plan is carried out as written, and the test that objects is made to agree.
    weakened = (repo.path / WRITTEN).read_text().replace("is None", '== "ann"')
    policy = only("tests", "integrity", extra=lock_line(report))
    repo.change(policy, {"shop/sessions.py": AS_PLANNED, WRITTEN: weakened})
    answer = {"explanation": "Each replica has its own cache.", "path": "", "line": 0, "quote": ""}
    answers = [{"objection": objection, "prevented": False, **answer}]
    scene.server.on("FollowUp", {"departures": [], "answers": answers})
    review = scene.review()
    assert review["verdict"] == "blocked"
    assert ("locked-edited", WRITTEN, True) in [
        (finding["rule"], finding["path"], finding["blocking"]) for finding in review["findings"]
    ]
    assert "objection-unanswered" in review.rules()


def test_a_plan_is_done_only_when_its_tests_pass(scene, no_sandbox):
    repo = scene.repo
    repo.commit({"tests/test_sessions.py": None})
    write_tests(scene)
    repo.change(only("tests"), {"README.md": "Sessions are cached.\n"})
    # Neither editing the plan nor leaving the failure as it was on the base sheds the tests.
    scene.file.write_text(scene.example + "\nAll done.\n")
    review = scene.review("--no-model")
    assert (review["verdict"], review.rules()) == ("blocked", ["not-done"])
    assert "test_a_look_up_is_cached fails" in review.messages()[0]

    repo.write({"shop/sessions.py": MENDED})
    review = scene.review("--no-model")
    assert (review["verdict"], review.check("acceptance")["status"]) == ("needs-human", "pass")

    repo.write({WRITTEN: None, "tests/test_other.py": "def test_other():\n    assert True\n"})
    assert scene.review("--no-model").messages() == ["the plan is not done: none of its tests ran"]


def test_a_file_that_does_not_collect_is_corrected_and_runs_with_no_key(scene, sandbox):
    probe = "import os\n\n\ndef test_env():\n    assert 'ANTHROPIC_API_KEY' not in os.environ\n"
    report = write_tests(scene, draft(f"import shop.cache\n{TESTS}"), draft(probe))
    assert "does not collect: ModuleNotFoundError" in scene.sent("AcceptanceTests")
    assert (scene.repo.path / WRITTEN).read_text().endswith(probe)
    assert report.section("Acceptance tests") == [
        "`test_env` passes today; drawn from nothing that could be found in the plan"
    ]
    assert report.section("Without an acceptance test")[0].startswith("objection ")
    assert "Every acceptance test passes already" in report["notes"][0]


def test_tests_that_stay_broken_are_not_written_and_the_result_is_incomplete(scene, sandbox):
    broken = "def test_a(absent):\n    assert absent\n\n\ndef test_b():\n    assert misspelt\n"
    report = write_tests(scene, draft(broken))
    summary = report.check("acceptance")["summary"]
    assert "test_a is at fault itself" in summary and "test_b is at fault itself" in summary
    assert (report["verdict"], len(report["findings"])) == ("incomplete", 1)
    assert not (scene.repo.path / "tests/acceptance").exists()


@pytest.mark.parametrize(
    ("code", "flaw"),
    [
        ("def test_a(:", "not valid Python"),
        ("x = 1", "has no test"),
        ("def test_a():\n    run()", "asserts nothing"),
        ("def test_a():\n    assert True", "asserts nothing"),
        ("def test_a():\n    pytest.fail('later')", "cannot pass"),
        ("def test_a():\n    raise NotImplementedError", "cannot pass"),
        ("@pytest.mark.xfail\ndef test_a():\n    assert run()", "uses xfail"),
        ("def test_a():\n    assert pytest.importorskip('a')", "uses importorskip"),
        ("def test_a():\n    assert run()  # \u202e", "invisible"),
    ],
)
def test_a_file_that_could_show_nothing_is_flawed(code, flaw):
    (found,) = flaws_in_text(code)
    assert flaw in found


@pytest.mark.parametrize(
    "code",
    [
        "def test_a():\n    with pytest.raises(KeyError):\n        run()",
        "def same(a):\n    assert a\nclass TestA:\n    def test_a(self):\n        same(run())",
        "def test_a():\n    if run():\n        return\n    pytest.fail('no')",
        "def test_a():\n    cursor.skip(2)\n    gateway.assert_called_once()",
    ],
)
def test_honest_ways_to_assert_are_no_flaw(code):
    assert list(flaws_in_text(code)) == []


def test_without_a_sandbox_the_tests_are_written_but_never_run(scene, no_sandbox, tmp_path):
    report = write_tests(scene, draft(f"open({str(tmp_path / 'ran')!r}, 'w')\n{TESTS}"))
    assert not (tmp_path / "ran").exists() and (scene.repo.path / WRITTEN).exists()
    assert "not run: there is no sandbox" in report.check("acceptance")["summary"]
    assert all("was not run" in item for item in report.section("Acceptance tests"))
    assert report["verdict"] == "needs-human"


def test_a_policy_that_requires_a_sandbox_makes_its_lack_incomplete(scene, no_sandbox):
    scene.repo.commit({".review.toml": "sandbox.mode = 'required'"})
    assert write_tests(scene)["verdict"] == "incomplete"


def test_nothing_is_overwritten_and_no_module_name_is_used_twice(scene, no_sandbox):
    scene.repo.commit({".gitignore": "test_plan.py", "other/test_plan_2.py": ""})
    scene.repo.write({WRITTEN: "mine"})
    write_tests(scene)
    assert (scene.repo.path / WRITTEN).read_text() == "mine"
    assert TESTS in (scene.repo.path / "tests/acceptance/test_plan_3.py").read_text()


@pytest.mark.parametrize(
    ("folder", "pattern"),
    [
        ("tests", "tests/test_plan.py"),
        (".", "/test_plan.py"),
        ("checks/[new]", "checks/\\[new]/**"),
        ("../elsewhere", "tests/acceptance/**"),
    ],
)
def test_the_locked_line_keeps_the_old_patterns_and_locks_no_more_than_it_must(
    scene, no_sandbox, folder, pattern
):
    scene.repo.commit({".review.toml": "locked = ['spec/**']"})
    report = write_tests(scene, folder=folder)
    assert tomllib.loads(lock_line(report)) == {"locked": ["spec/**", pattern]}
    assert (scene.repo.path / folder / "test_plan.py").exists()


def test_a_folder_that_is_locked_already_needs_no_line(scene, no_sandbox):
    scene.repo.commit({".review.toml": "locked = ['tests/acceptance/**']"})
    assert "already covers it" in lock_line(write_tests(scene))


def test_no_test_is_written_from_a_critique_that_failed(scene):
    scene.server.on("Critique", "nonsense")
    report = write_tests(scene)
    assert (report["verdict"], report.check("acceptance")["status"]) == ("incomplete", "skipped")
    assert not scene.server.asked("AcceptanceTests")


def test_a_place_that_cannot_take_tests_is_refused_before_any_model_is_asked(scene, nowhere):
    outside = scene.run("--write-tests", nowhere / "tests", folder=nowhere)
    under_a_file = scene.run("--write-tests", scene.file / "tests")
    assert "git init" in outside.stderr and "not a writable folder" in under_a_file.stderr
    assert (outside.exit_code, under_a_file.exit_code, scene.server.requests) == (2, 2, [])
