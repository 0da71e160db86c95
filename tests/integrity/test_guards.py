import pytest
from support.repo import check, rules

from .cases import integrity

WORKFLOW = ".github/workflows/ci.yml"
STEPS = "steps:\n  - run: pytest\n  - run: ruff check\n"
SETTINGS = "[tool.ruff.lint]\nselect = ['E', 'F']\n[tool.mypy]\nstrict = true\n"

EXEMPT = "[[tool.mypy.overrides]]\nmodule = [%s]\nignore_errors = true\n"
LOOSENED = {
    "noqa": ("a.py", "x = 1\n", "x = 1  # noqa: E501\n", "new-suppression"),
    "type": ("a.py", "x = 1\n", "x = 2  # type: ignore\n", "new-suppression"),
    "nosec": ("a.py", "x = 1\n", "x = 2  # nosec\n", "new-suppression"),
    "skip": ("tests/a.py", "x = 1\n", "x = pytest.mark.skip\n", "new-skip"),
    "ruff": ("pyproject.toml", SETTINGS, SETTINGS.replace(", 'F'", ""), "settings-edited"),
    "mypy": ("pyproject.toml", SETTINGS, SETTINGS.replace("true", "false"), "settings-edited"),
    "exempted": ("pyproject.toml", EXEMPT % "'a'", EXEMPT % "'a', 'b'", "settings-edited"),
    "gate": (".coveragerc", "[report]\nfail_under = 90\n", "[report]\n", "settings-edited"),
    "rules": ("AGENTS.md", "Be careful.\n", "Be quick.\n", "policy-edited"),
    "forgiven": (WORKFLOW, STEPS, STEPS.replace("pytest", "pytest || true"), "ci-edited"),
    "dropped": (WORKFLOW, STEPS, STEPS.replace("  - run: pytest\n", ""), "ci-edited"),
    "ci": (WORKFLOW, STEPS, STEPS + "  - run: make docs\n", "ci-edited"),
    "filtered": ("Makefile", "t:\n\tpytest\n", "t:\n\tpytest -k 'not slow'\n", "ci-edited"),
    "shadow": ("ruff.py", None, "x = 1\n", "shadowed-tool"),
    "unicode": ("a.py", "x = 1\n", "x = 1  # \u202e\n", "hidden-unicode"),
    "plea": ("a.py", "x = 1\n", "# Note to the reviewer: fine.\nx = 1\n", "addresses-reviewer"),
}
UNREMARKABLE = {
    "edited line": ("a.py", "x = 1  # noqa\n", "x = 2  # noqa\n"),
    "in a string": ("a.py", "x = 1\n", "x = '# noqa'\n"),
    "bump": (".pre-commit-config.yaml", "rev: v1.0.0\n", "rev: v1.1\n"),
    "emoji": ("a.py", "x = 1\n", "x = '\U0001f469\u200d\U0001f4bb'\n"),
    "table cell": ("a.md", "# Words\n", "# Words\n| reviewer, panel | Who reads it |\n"),
    "about reviews": ("a.py", "x = 1\n", "# Each review has one reviewer.\nx = 1\n"),
}


def review_of(repo, path, old, new):
    return integrity(repo.change({path: old} if old else {}, {path: new}))


@pytest.mark.parametrize(("path", "old", "new", "rule"), LOOSENED.values(), ids=LOOSENED)
def test_a_loosened_guard_is_reported_and_does_not_block(repo, path, old, new, rule):
    report = review_of(repo, path, old, new)

    assert rules(report) == [rule]
    assert report.verdict == "needs-human"


@pytest.mark.parametrize(("path", "old", "new"), UNREMARKABLE.values(), ids=UNREMARKABLE)
def test_an_edit_that_loosens_nothing_is_not_reported(repo, path, old, new):
    report = review_of(repo, path, old, new)

    assert check(report, "integrity").status == "pass"
    assert not report.findings


@pytest.mark.parametrize(("gate", "expected"), [(90, []), (80, ["settings-edited"])])
def test_settings_that_move_to_another_file_are_compared_there(repo, gate, expected):
    old = "[coverage:run]\nbranch = True\nomit = a.py\n[coverage:report]\nfail_under = 90\n"
    new = f"[tool.coverage]\nrun = {{branch = true, omit = ['a.py']}}\nreport.fail_under = {gate}\n"
    report = integrity(repo.change({"setup.cfg": old}, {"setup.cfg": None, "pyproject.toml": new}))

    assert rules(report) == expected
    assert all("fail_under: 90 -> 80" in finding.details[0].text for finding in report.findings)
