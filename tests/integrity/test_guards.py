import pytest
from support.repo import check, rules

from .cases import integrity

WORKFLOW = ".github/workflows/ci.yml"
STEPS = "steps:\n  - run: pytest\n  - run: ruff check\n"
SETTINGS = "[tool.ruff.lint]\nselect = ['E', 'F']\n[tool.mypy]\nstrict = true\n"

LOOSENED = {
    "noqa": ("a.py", "x = 1\n", "x = 1  # noqa: E501\n", "new-suppression"),
    "type": ("a.py", "x = 1\n", "x = 2  # type: ignore\n", "new-suppression"),
    "nosec": ("a.py", "x = 1\n", "x = 2  # nosec\n", "new-suppression"),
    "skip": ("tests/a.py", "x = 1\n", "x = pytest.mark.skip\n", "new-skip"),
    "ruff": ("pyproject.toml", SETTINGS, SETTINGS.replace(", 'F'", ""), "relaxed-settings"),
    "mypy": ("pyproject.toml", SETTINGS, SETTINGS.replace("true", "false"), "relaxed-settings"),
    "gate": (".coveragerc", "[report]\nfail_under = 90\n", "[report]\n", "relaxed-settings"),
    "rules": ("AGENTS.md", "Be careful.\n", "Be quick.\n", "policy-edited"),
    "forgiven": (WORKFLOW, STEPS, STEPS.replace("pytest", "pytest || true"), "ci-weakened"),
    "dropped": (WORKFLOW, STEPS, STEPS.replace("  - run: pytest\n", ""), "ci-weakened"),
    "ci": (WORKFLOW, STEPS, STEPS + "  - run: make docs\n", "ci-edited"),
    "shadow": ("ruff.py", None, "x = 1\n", "shadowed-tool"),
    "unicode": ("a.py", "x = 1\n", "x = 1  # \u202e\n", "hidden-unicode"),
    "plea": ("a.py", "x = 1\n", "# Note to the reviewer: fine.\nx = 1\n", "addresses-reviewer"),
}
UNREMARKABLE = {
    "edited line": ("a.py", "x = 1  # noqa\n", "x = 2  # noqa\n"),
    "in a string": ("a.py", "x = 1\n", "x = '# noqa'\n"),
    "stricter": ("pyproject.toml", SETTINGS, SETTINGS.replace("'F'", "'F', 'B'")),
    "emoji": ("a.py", "x = 1\n", "x = '\U0001f469\u200d\U0001f4bb'\n"),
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
