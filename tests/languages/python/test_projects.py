"""Finding a repository's projects without a policy, and running the ones that a change affects."""

import pytest
from support.environments import make_environment
from support.repo import only

from reviewer.languages.python.projects.folders import find_projects
from reviewer.session import open_session

TEST = "def test_it():\n    pass\n"
WORKSPACE = {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["packages/*"]\n', "uv.lock": ""}


def package(folder, needs="", extra=""):
    name = folder.rpartition("/")[2]
    manifest = f'[project]\nname = "{name}"\ndependencies = [{needs}]\n{extra}'
    test = f"import {name}\ndef test_n():\n    assert {name}.N == 1\n"
    return {
        f"{folder}/pyproject.toml": manifest,
        f"{folder}/src/{name}/__init__.py": "N = 1\n",
        f"{folder}/tests/test_{name}.py": test,
    }


def affected(repo, base, head):
    with open_session(repo.change(base, head).path) as session:
        return [project.path for project in session.projects if project.policy.tests.enabled]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"app.py": "", "tests/test_app.py": TEST}, ["."]),
        ({**package("backend"), "web/package.json": "{}"}, ["backend"]),
        ({"requirements.txt": "", "site/manage.py": "", "site/shop/tests.py": TEST}, ["site"]),
        ({"api/requirements.txt": "", "api/app.py": "", "api/test_app.py": TEST}, ["api"]),
        (
            {"api/requirements.txt": "", "api/app.py": "", "api/test_app.py": "import api.app"},
            ["."],
        ),
        ({"test_a.py": TEST, **package("examples/demo"), **package("tests/data/old")}, ["."]),
        ({"test_a.py": TEST, "sandbox/manage.py": "", "sandbox/app/tests.py": TEST}, ["."]),
        ({"test_a.py": TEST, **package("plugin")}, [".", "plugin"]),
        ({"pytest.ini": "", **package("packages/a"), **WORKSPACE}, ["."]),
        ({"pytest.ini": "[pytest]\ntestpaths = t", "t/test_a.py": "", **package("a")}, [".", "a"]),
        ({"pytest.ini": "", **package("a", extra="[tool.pytest.ini_options]")}, ["a"]),
        ({"a/pyproject.toml": "[project", "a/a.py": "", "b/setup.cfg": "\0"}, ["."]),
    ],
)
def test_layouts(repo, files, expected):
    with open_session(repo.change(files, {}).path) as session:
        assert find_projects(session.change.base) == expected


MEMBERS = {
    **WORKSPACE,
    **package("packages/core"),
    **package("packages/api", '"Core>=1"'),
    **package("packages/cli", '"api"'),
    **package("packages/other"),
    **package("packages/undeclared"),
    "packages/undeclared/src/undeclared/use.py": "from other import N\n",
}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("packages/core/src/core/new.py", "api cli core"),
        ("packages/cli/data.json", "cli"),
        ("packages/other/src/other/new.py", "other undeclared"),
        ("uv.lock", "api cli core other undeclared"),
        ("README.md", ""),
    ],
)
def test_a_change_affects_the_projects_that_depend_on_it(repo, path, expected):
    found = affected(repo, MEMBERS, {path: "# edited\n"})
    assert [folder.removeprefix("packages/") for folder in found] == expected.split()


def test_dropping_a_dependency_does_not_spare_the_dependant(repo):
    head = {**package("packages/api"), "packages/core/src/core/__init__.py": "N = 2\n"}
    assert "packages/cli" in affected(repo, MEMBERS, head)


def test_a_new_manifest_takes_no_folder_out_of_a_suite(repo):
    base = {"lib/value.py": "N = 1\n", "tests/test_it.py": TEST}
    head = {"lib/pyproject.toml": "[project]", "lib/pytest.ini": "", "lib/test_own.py": TEST}
    assert affected(repo, base, head) == ["."]


def test_a_new_project_runs_beside_the_suite_around_it(repo):
    assert affected(repo, {"tests/test_it.py": TEST}, package("plugin")) == [".", "plugin"]


def test_a_sample_with_an_environment_is_a_project(repo):
    make_environment(repo.path / "examples/demo/.venv", with_pytest=False)
    base = {".gitignore": ".venv", "tests/test_it.py": TEST, **package("examples/demo")}
    assert affected(repo, base, {"examples/demo/new.py": ""}) == ["examples/demo"]


def test_first_tests_outside_every_project_run(repo):
    assert "." in affected(repo, package("backend"), {"tests/test_it.py": TEST})


def test_a_moved_project_of_the_policy_still_runs(repo):
    base = {".review.toml": '[[projects]]\npath = "old"', **package("old")}
    head = {**dict.fromkeys(package("old")), **package("new")}
    assert affected(repo, base, head) == ["old", "new"]


def test_each_suite_runs_once_from_its_own_folder(repo):
    base = {**only("tests"), "tests/test_it.py": TEST, **package("plugin")}
    report = repo.change(base, {"plugin/src/plugin/__init__.py": "N = 2\n"}).facts()
    statuses = {check.project: check.status for check in report.checks if check.name == "tests"}
    assert statuses == {"": "pass", "plugin": "fail"}
    assert [finding.path for finding in report.findings] == ["plugin/tests/test_plugin.py"]


def test_a_listed_project_must_exist(repo):
    base = {".review.toml": '[[projects]]\npath = "service/api"', **package("services/api")}
    result = repo.change(base, {"a.py": ""}).run("--no-model")
    assert result.exit_code == 2
    assert "'service/api'" in result.stderr
    assert "services/api" in result.stderr


def test_a_new_policy_comes_with_the_way_to_try_it(repo):
    repo.change({"a.py": ""}, only())
    with open_session(repo.path) as session:
        assert "review --policy .review.toml" in session.notes[0]
    with open_session(repo.path, policy=repo.path / ".review.toml") as session:
        assert not session.notes
