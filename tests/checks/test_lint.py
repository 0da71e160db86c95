import sys
from importlib.metadata import version

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.environments import make_environment
from support.repo import check, only, rules

from reviewer.checks.attribution import Diagnostic, new_diagnostics
from reviewer.session import open_session

LINTED = {**only("lint"), "ruff.toml": 'lint.select = ["F", "E711"]'}
FILLER = "".join(f"v{n} = {n}\n" for n in range(30))
OLD = "def f(x):\n    return x == None\n"


def test_deleted_import_is_new_on_a_line_that_did_not_change(repo):
    body = f"{FILLER}print(os.sep)\n"
    report = repo.change({**LINTED, "a.py": f"import os\n{body}"}, {"a.py": body}).facts()
    assert [(f.rule, f.line, f.blocking) for f in report.findings] == [("F821", 31, True)]


@pytest.mark.parametrize(
    "head",
    [
        {"a.py": None, "b.py": OLD + FILLER},
        {"a.py": FILLER + OLD},
        {"a.py": FILLER, "b.py": OLD},
        {"a.py": OLD.replace("x", "y") + FILLER},
    ],
    ids=["renamed", "moved down", "moved out", "edited"],
)
def test_old_problem_is_counted_and_does_not_block(repo, head):
    report = repo.change({**LINTED, "a.py": OLD + FILLER}, head).facts()
    assert (report.findings, check(report, "lint").old) == ((), 1)


def test_a_copy_of_an_old_problem_is_new(repo):
    report = repo.change({**LINTED, "a.py": OLD}, {"a.py": OLD.replace("f(", "g(") + OLD}).facts()
    assert len(report.findings) == check(report, "lint").old == 1


def test_without_settings_only_broken_code_blocks(repo):
    report = repo.change(only("lint"), {"a.py": "import os\nmissing\n", "b.py": "def (:\n"}).facts()
    blocking = {finding.rule: finding.blocking for finding in report.findings}
    assert blocking == {"F401": False, "F821": True, "invalid-syntax": True}


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ({"ruff.toml": "fix = true\nfix-only = true\nlint.select = ['F']"}, {}),
        ({}, {"ruff.py": "print('[]')"}),
        ({}, {".ignore": "a.py"}),
        ({}, {"ruff.toml": "not TOML"}),
    ],
)
def test_the_tree_cannot_silence_ruff(repo, base, head):
    report = repo.change({**LINTED, **base}, {"a.py": "import os\n", **head}).facts()
    assert [(f.rule, f.blocking) for f in report.findings] == [("F401", True)]


@pytest.mark.parametrize(
    ("base", "path", "edit"),
    [
        ({}, ".ruff.toml", "exclude = ['a.py']"),
        ({"ruff.toml": "extend = 'x.toml'", "x.toml": "lint.select = ['F']"}, "x.toml", ""),
        ({"Makefile": "l:\n\truff check ."}, "Makefile", "l:\n\truff check --ignore F401 ."),
    ],
)
def test_a_settings_edit_is_one_finding_with_what_it_silences(repo, base, path, edit):
    head = {"a.py": "import os\nimport re\nmissing\n", path: edit or "lint.select = []"}
    crash, finding = repo.change({**LINTED, **base}, head).facts().findings
    assert (crash.rule, crash.blocking) == ("F821", True)
    assert (finding.rule, finding.path) == ("relaxed-settings", path)
    assert (finding.severity, finding.blocking) == ("high", False)
    assert "a.py:2: F401" in finding.details[0].text


def test_what_a_settings_edit_does_not_silence_still_blocks(repo):
    head = {"a.py": f"import os\n{OLD}", "ruff.toml": 'lint.select = ["F"]'}
    report = repo.change(LINTED, head).facts()
    assert [(f.rule, f.blocking) for f in report.findings] == [
        ("F401", True),
        ("relaxed-settings", False),
    ]


def test_settings_too_old_for_our_ruff_are_set_aside_and_the_report_says_so(repo):
    repo.change({**LINTED, "ruff.toml": "no-such-setting = 1"}, {"a.py": "import os\nmissing\n"})
    report = repo.facts()
    assert [f.rule for f in report.findings if f.blocking] == ["F821"]
    assert "ruff did not run" in check(report, "lint").summary


def test_our_ruff_stands_in_for_one_that_is_not_installed(repo, tmp_path):
    python = make_environment(tmp_path / "env", with_pytest=False)
    report = repo.change(LINTED, {"a.py": "import os\n"}).facts(python=python)
    assert [(f.rule, f.blocking) for f in report.findings] == [("F401", True)]
    assert "Demur's own" in check(report, "lint").summary


@pytest.mark.parametrize(("files", "verdict"), [(4, "blocked"), (5, "needs-human")])
def test_a_rule_that_the_base_breaks_throughout_is_no_gate(repo, files, verdict):
    base = {**LINTED, **{f"old/m{n}.py": "import os\n" for n in range(files)}}
    assert repo.change(base, {"a.py": "import os\n"}).facts().verdict == verdict


@pytest.mark.parametrize(
    ("line", "verdict"),
    [("jobs + [task]", "needs-human"), ("[0, 1, 2, 3] + task", "blocked")],
)
def test_an_old_error_stays_old_when_its_message_quotes_an_edit(repo, line, verdict):
    code = "def push(jobs, {}):\n    return {}\n"
    base = {**only("lint"), "ruff.toml": "lint.select = ['RUF005']"}
    base["Makefile"] = f"lint:\n\tuvx ruff@{version('ruff')} check"
    base["a.py"] = code.format("job", "jobs + [job]")
    assert repo.change(base, {"a.py": code.format("task", line)}).facts().verdict == verdict


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ({"old.py": "_('a')\n"}, {"a.py": "_('b')\n"}),
        ({}, {"a.py": "def f(x: 'Later'): ...\n"}),
        ({}, {"a.py": "from __future__ import annotations\ndef f() -> Later: ...\n"}),
        ({}, {"tests/data/broken.py": "def (:\n"}),
        ({"template.py": "{% if x %}\n"}, {"template.py": "{% if x %}\nprint {{ y }}\n"}),
    ],
    ids=["injected name", "quoted hint", "postponed hint", "test data", "template"],
)
def test_what_only_looks_like_a_crash_does_not_block(repo, base, head):
    assert repo.change({**only("lint"), **base}, head).facts().verdict == "needs-human"


def test_code_that_leaves_an_excluded_folder_is_new(repo):
    base = {**LINTED, "ruff.toml": "exclude = ['drafts']", "drafts/a.py": OLD + "missing\n"}
    repo.change(base, {"drafts/a.py": None, "a.py": base["drafts/a.py"]})
    assert "F821" in rules(repo.facts())


def test_a_change_to_excluded_files_alone_is_not_a_pass(repo):
    repo.change({**LINTED, "ruff.toml": "exclude = ['drafts']"}, {"drafts/a.py": "missing\n"})
    assert check(repo.facts(), "lint").status == "skipped"


def test_a_rule_without_a_code_is_not_a_syntax_error(repo):
    settings = "preview = true"
    policy = only("lint", extra='block.also = ["lint"]')
    repo.change({**policy, "ruff.toml": settings}, {"a.py": "list(reversed(sorted([1, 2])))\n"})
    found = rules(repo.facts())
    assert found
    assert "invalid-syntax" not in found


@pytest.mark.parametrize("code", [0, 1, 2])
def test_the_projects_ruff_is_used_and_no_report_is_an_error(repo, tmp_path, code):
    python = make_environment(tmp_path / "env")
    (python.parent / "ruff").write_text(f"#!/bin/sh\nexit {code}\n")
    (python.parent / "ruff").chmod(0o755)
    report = repo.change(LINTED, {"a.py": ""}).facts(python=python)
    assert (check(report, "lint").status, report.verdict) == ("error", "incomplete")
    assert rules(repo.facts(python=sys.executable)) == []


def test_problems_on_reformatted_lines_are_old(repo):
    table = "".join(f"v{n} = str('{n}') == None\n" for n in range(2000))
    head = {"a.py": table.replace("'", '"') + "extra = v1 == None\n"}
    report = repo.change({**LINTED, "a.py": table}, head).facts()
    assert (rules(report).count("E711"), check(report, "lint").old >= 2000) == (1, True)


CODE = st.lists(st.sampled_from(["ok", "fine", "bad one", "bad two"]), min_size=1, max_size=8)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(CODE, CODE)
def test_exactly_the_surplus_of_problems_is_new(repo, old, new):
    def problems(lines):
        numbered = enumerate(lines, 1)
        return [Diagnostic(path="f", line=n, rule=t, message="") for n, t in numbered if "bad" in t]

    base = repo.commit({"f": "\n".join(old) + "\n"})
    repo.write({"f": "\n".join(new) + "\n"})
    with open_session(repo.path, base=base) as session:
        found = [
            item.rule for item in new_diagnostics(session.change, problems(new), problems(old))
        ]
    for rule in ("bad one", "bad two"):
        assert found.count(rule) == max(new.count(rule) - old.count(rule), 0)


def test_our_ruff_blocks_only_on_rules_that_the_project_selects_and_keeps(repo):
    settings = "lint.extend-select = [\n'T20',  # not [this]\n'B']"
    head = "import sys\nimport os\n\nsys.path\n" + "print()\n" * 6
    repo.change({**LINTED, "ruff.toml": settings, "a.py": "print()\n" * 5}, {"a.py": head})
    blocks = {f.rule: f.blocking for f in repo.facts().findings}
    assert blocks == {"F401": True, "B018": True}


def test_a_change_may_drop_an_old_python_and_use_newer_syntax(repo):
    settings = "[project]\nrequires-python = '>=3.%d'\n[tool.ruff]\n"
    head = {"pyproject.toml": settings % 10, "a.py": "match 1:\n    case 1:\n        pass\n"}
    assert rules(repo.change({**LINTED, "pyproject.toml": settings % 9}, head).facts()) == []
