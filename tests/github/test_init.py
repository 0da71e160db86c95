import json
import re

import pytest
import yaml
from click.testing import CliRunner

from reviewer.cli import main
from reviewer.policy import load_policy

WORKFLOWS = [f".github/workflows/demur-{n}.yml" for n in ("facts", "review", "gate", "signal")]
ACTION = "acme/tools@" + "a" * 40


def init(repo, *options):
    result = repo.run("init", *options)
    assert result.exit_code == 0, result.output
    return result.stdout


def job(repo, name):
    workflow = yaml.safe_load((repo.path / f".github/workflows/demur-{name}.yml").read_text())
    return workflow["jobs"][name]


def test_it_writes_at_the_top_of_the_checkout_and_names_what_to_fill_in(repo):
    repo.write({"shop/a.py": ""})
    printed = CliRunner().invoke(main, ["init", "--repo", str(repo.path / "shop")]).stdout
    assert re.findall("^wrote (.*)", printed, re.MULTILINE) == [".review.toml", *WORKFLOWS]
    assert all((repo.path / path).is_file() for path in WORKFLOWS)
    assert f"Replace {job(repo, 'gate')['steps'][-1]['uses']} in" in printed


def test_a_named_action_leaves_nothing_to_fill_in(repo):
    assert "Replace" not in init(repo, "--action", ACTION)
    assert {job(repo, n)["steps"][-1]["uses"] for n in ("facts", "review", "gate")} == {ACTION}


def test_the_policy_shows_every_default_and_changes_none(repo):
    init(repo)
    text = (repo.path / ".review.toml").read_text()
    uncommented = re.sub(r"^# ([\w-]+ = )", r"\1", text, flags=re.MULTILINE)
    assert "\nsole_maintainer = false" in uncommented
    for version in (text, uncommented):
        assert load_policy({".review.toml": version}.get) == load_policy()
    strict = text.replace('# preset = "default"', 'preset = "strict"')
    assert load_policy({".review.toml": strict}.get) == load_policy(choice="strict")


def test_nothing_is_overwritten_or_written_through_a_link(repo):
    repo.write({WORKFLOWS[0]: "mine"})
    (repo.path / ".review.toml").symlink_to("elsewhere")
    assert re.findall(r"^kept  (\S+)", init(repo), re.MULTILINE) == [".review.toml", WORKFLOWS[0]]
    assert (repo.path / WORKFLOWS[0]).read_text() == "mine"
    assert not (repo.path / "elsewhere").exists()
    assert "wrote" not in init(repo)


@pytest.mark.parametrize("table", ["[tool.review.tests]\n", "[tool]\nreview.preset = 'strict'"])
def test_a_policy_in_pyproject_is_not_hidden_by_a_new_file(repo, table):
    assert "kept  [tool.review]" in init(repo.write({"pyproject.toml": table}))
    assert not (repo.path / ".review.toml").exists()


def test_the_printed_ruleset_requires_the_status_that_the_gate_sets(site, hub):
    printed = init(site.repo)
    ruleset = json.loads(printed[printed.index("\n{") :])
    rules = {rule["type"]: rule.get("parameters") for rule in ruleset["rules"]}
    (required,) = rules["required_status_checks"]["required_status_checks"]
    site.publish()
    assert hub.state(site.pull.head, required["context"]) == "pending"
    assert required["integration_id"]
    assert rules["pull_request"]["require_code_owner_review"]
    assert (ruleset["enforcement"], ruleset["bypass_actors"]) == ("active", [])
    assert ".github/CODEOWNERS" in printed


@pytest.mark.parametrize(
    ("files", "rest"),
    [
        ({"pyproject.toml": "[tool.ruff]"}, ""),
        ({"setup.py": "", "requirements/test.txt": ""}, " -r requirements/test.txt -e ."),
        (
            {"requirements.txt": "", "dev-requirements.txt": ""},
            " -r requirements.txt -r dev-requirements.txt",
        ),
        (
            {"pyproject.toml": "[project.optional-dependencies]\ntest = []\ndocs = []"},
            " -e '.[test]'",
        ),
        ({"pyproject.toml": "[project]\n[dependency-groups]\ndev = []"}, " -e . --group dev"),
    ],
)
def test_the_install_step_brings_what_the_tests_need(repo, files, rest):
    init(repo.write(files))
    for name in ("facts", "review"):
        command = job(repo, name)["steps"][2]["run"].splitlines()[-1]
        assert command == f"python -m pip install pytest{rest}"


def test_a_given_install_command_is_kept_as_it_is(repo):
    command = "make env  # both: 'a' \"b\"\n  uv sync << x >> {% y %}"
    init(repo, "--install", command)
    assert job(repo, "facts")["steps"][2]["run"] == command + "\n"


@pytest.mark.parametrize(
    ("requires", "pinned", "version"),
    [
        (">=3.9", "", "3.12"),
        (">=3.13", "", "3.13"),
        (">=3.8, <3.11", "", "3.10"),
        ("~=3.10.2", "", "3.10"),
        ("~=3.10", "", "3.12"),
        (">=3.9", "3.10.4\n", "3.10"),
    ],
)
def test_the_workflows_use_a_python_that_the_project_allows(repo, requires, pinned, version):
    table = f"[project]\nrequires-python = '{requires}'"
    init(repo.write({"pyproject.toml": table, ".python-version": pinned}))
    assert job(repo, "facts")["steps"][1]["with"] == {"python-version": version}


@pytest.mark.parametrize(
    ("files", "options", "said"),
    [
        ({}, ["--action", "demur"], "OWNER/REPOSITORY@COMMIT"),
        ({}, ["--action", f"{ACTION}\nrun: x"], "OWNER/REPOSITORY@COMMIT"),
        ({"pyproject.toml": "[broken"}, [], "not valid TOML"),
        ({".github": "a file"}, [], "cannot write"),
    ],
)
def test_bad_input_is_a_usage_error(repo, files, options, said):
    result = repo.write(files).run("init", *options)
    assert (result.exit_code, said in result.stderr) == (2, True)
    assert not (repo.path / WORKFLOWS[0]).exists()
