"""The workflows that `review init` writes and the Action's own steps, from end to end."""

import json
import re
import shlex
import subprocess
import sys

import pytest
import yaml
from github.actions import ROOT, SECRETS, Actions
from support.claims import FLOORED, claim, objections
from support.github import NAME, SITE
from support.repo import PAGING, REVIEW, SHOP, only

MODEL = 'reviewer.models = ["openai:critic"]\n'
FACTS = ".github/workflows/demur-facts.yml"
PUBLISH = ".github/workflows/demur-review.yml"


@pytest.fixture(scope="module")
def quick_review(tmp_path_factory):
    folder, script = tmp_path_factory.mktemp("warm"), ROOT / "tests/github/warm.py"
    call = shlex.join(map(str, [sys.executable, "-IS", script, "call", folder / "socket"]))
    (folder / "review").write_text(f'#!/bin/sh\nexec {call} "$@"\n')
    (folder / "review").chmod(0o755)
    command = [sys.executable, "-P", script, "serve", folder / "socket"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield folder / "review"
        process.terminate()


@pytest.fixture
def actions(hub, server, tmp_path, quick_review):
    return Actions(hub, tmp_path, quick_review)


def start(repo, policy):
    """The shop on main, with the workflows of `review init`."""
    repo.write({**SHOP, **policy})
    assert repo.run("init", "--install", "true").exit_code == 0
    return repo


def branch_off(repo):
    """Commit to main. Later commits are on no branch, as a fork's are."""
    repo.commit()
    repo.git("checkout", "-q", "--detach")


def manual(marker):
    """The example in the manual that holds `marker`."""
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/github.md").read_text(), re.DOTALL)
    (example,) = [text for text in examples if marker in text]
    return yaml.safe_load(example)


def without_signal(repo):
    return repo.write({".github/workflows/demur-signal.yml": None})


def summary(pull):
    (body,) = [c["body"] for c in pull.comments if c["body"].startswith("<!-- demur:summary")]
    return body


def codes(jobs):
    return [(job.name, job.code) for job in jobs]


def test_the_gate_opens_for_a_real_sign_off_and_at_no_other_time(
    sandbox, repo, hub, server, actions
):
    branch_off(start(repo, only("lint", extra=MODEL)))
    hub.page_size = 2
    hub.roles["helper[bot]"] = "admin"
    hub.fail("POST", "/comments", 502, stored=True)
    hub.fail("GET", "/files", 429, headers={"retry-after": "0"})
    states = {}

    server.on("Objections", objections(claim()))
    pull = hub.open(repo.commit({**FLOORED, "shop/cart.py": "TOTAL = missing\n"}))
    jobs = actions.pull_event(pull, "pull_request", "opened")
    states["opened"] = hub.state(pull.head)
    assert codes(jobs) == [("facts", 1), ("review", 0), ("signal", 0), ("gate", 0)]
    assert "## Demur: blocked\n\n**2 blocking findings" in summary(pull)
    assert f"({SITE}/actions/runs/{jobs[1].run})" in summary(pull)
    assert str(actions.folder) not in summary(pull)
    lint, proven = sorted(pull.inline, key=lambda comment: comment["path"])
    assert (lint["path"], lint["line"], proven["line"]) == ("shop/cart.py", 1, 2)
    assert "base: pass, head: fail" in proven["body"]
    assert "::error file=shop/cart.py,line=1" in jobs[0].log
    (saved,) = actions.artifacts[jobs[1].run].values()
    assert json.loads(saved)["verdict"] == jobs[1].outputs["verdict"] == "blocked"

    server.on("Objections", objections())
    hub.push(pull, repo.commit({"shop/paging.py": PAGING, "shop/cart.py": "TOTAL = 0\n"}))
    actions.pull_event(pull, "pull_request", "synchronize")
    states["fixed"] = hub.state(pull.head)
    assert "## Demur: needs-human" in summary(pull)
    assert ["**Fixed:**" in comment["body"] for comment in pull.inline] == [True, True]

    template = re.search(r"Sign-off: \w+\nChecked: <.*>", summary(pull))[0]
    filled = re.sub("<.*>", "ran the paging tests with 21 items", template)
    for moment, login, text in [
        ("bot approves", "helper[bot]", filled),
        ("LGTM", "alice", "LGTM"),
        ("sign-off", "alice", filled),
    ]:
        hub.review(pull, login, text)
        jobs = actions.pull_event(pull, "pull_request_review", "submitted")
        states[moment] = hub.state(pull.head)
        assert codes(jobs) == [("signal", 0), ("gate", 0)]
        assert list(jobs[1].workspace.iterdir()) == []

    hub.push(pull, repo.commit({"shop/cart.py": "TOTAL = 1\n"}))
    actions.pull_event(pull, "pull_request", "synchronize")
    states["new push"] = hub.state(pull.head)

    assert states == {
        "opened": "failure",
        "fixed": "pending",
        "bot approves": "pending",
        "LGTM": "pending",
        "sign-off": "success",
        "new push": "pending",
    }
    successes = [s for each in hub.statuses.values() for s in each if s["state"] == "success"]
    assert [status["description"] for status in successes] == ["Signed off by alice"]
    _, reply = pull.comments
    assert "say what you checked or ran" in reply["body"]
    assert [r["state"] for r in pull.reviews if "actions" in r["user"]["login"]] == ["COMMENTED"]
    assert not any(fault.times for fault in hub.faults)


def test_a_forks_code_runs_in_stage_one_alone(no_sandbox, repo, hub, server, actions, tmp_path):
    branch_off(without_signal(start(repo, only("tests", extra=MODEL))))
    trace = tmp_path / "trace"
    records = f"import os\nopen({str(trace)!r}, 'a').write(repr(dict(os.environ)) + '\\n')\n"
    loosened = only(extra="github.fork_proofs = true")
    pull = hub.open(
        repo.commit({**FLOORED, **loosened, "shop/__init__.py": records}), source="fork/shop"
    )
    server.on("Objections", objections(claim()))
    traces = []
    actions.after_run = lambda artifacts: traces.append(trace.read_text())

    facts, review = actions.pull_event(pull, "pull_request", "opened")
    assert (facts.code, review.code) == (0, 0)
    assert traces[0] == traces[1] != ""
    assert not re.search(f"GITHUB_TOKEN|{SECRETS['OPENAI_API_KEY']}", traces[0])
    assert (review.workspace / "shop/paging.py").read_text() == PAGING
    assert "not run: proofs are switched off" in summary(pull)
    assert "Acknowledge policy" in summary(pull)
    assert hub.state(pull.head) == "pending"


def test_the_manuals_matrix_is_combined_and_a_lost_part_is_incomplete(repo, hub, actions):
    without_signal(start(repo, only("lint", "tests")))
    facts, review = (yaml.safe_load((repo.path / path).read_text()) for path in (FACTS, PUBLISH))
    job, example = facts["jobs"]["facts"], manual("matrix")
    job["strategy"] = example["strategy"]
    job["steps"][-1]["with"] = example["steps"][-1]["with"]
    review["jobs"]["review"]["steps"][-1]["with"]["model"] = "none"
    branch_off(repo.write({FACTS: yaml.safe_dump(facts), PUBLISH: yaml.safe_dump(review)}))
    pull = hub.open(repo.commit({"tests/test_more.py": "def test_more():\n    assert 1\n"}))
    actions.after_run = lambda artifacts: artifacts.popitem()

    jobs = actions.pull_event(pull, "pull_request", "opened")
    assert codes(jobs) == [("facts", 0), ("facts", 0), ("facts", 0), ("review", 3)]
    assert "**1 required part did not finish" in summary(pull)
    assert "tests: no --facts file has shard 2/2" in summary(pull)
    assert "`lint` pass" in summary(pull)
    assert hub.state(pull.head) == "failure"


def test_a_stage_one_that_saved_nothing_is_posted_as_incomplete(repo, hub, actions):
    branch_off(without_signal(start(repo, only("lint"))))
    workflow = (repo.path / FACTS).read_text().replace("\n          true\n", "\n          false\n")
    pull = hub.open(repo.commit({FACTS: workflow, "shop/cart.py": "TOTAL = missing\n"}))

    assert actions.pull_event(pull, "pull_request", "edited", changes={"title": {"a": 1}}) == []
    jobs = actions.pull_event(pull, "pull_request", "edited", changes={"base": {"ref": {}}})
    assert codes(jobs) == [("facts", 1), ("review", 3)]
    assert "lint: no --facts file has its result" in summary(pull)
    assert "Acknowledge workflows" in summary(pull)
    assert hub.state(pull.head) == "failure"


def test_a_merge_group_and_a_comment_reach_the_gate(site, hub, actions):
    site.repo.git("checkout", "-q", "main")
    start(site.repo, only(extra="github.sole_maintainer = true")).commit()
    site.publish()
    hub.comment(site.pull, "owner", site.filled)
    assert codes(actions.comment_event(site.pull)) == [("gate", 0)]
    assert hub.state(site.pull.head) == "success"

    site.repo.git("checkout", "-q", "--detach")
    group, branch = site.repo.commit(), f"gh-readonly-queue/main/pr-1-{site.base}"
    actions.fire("merge_group", {"merge_group": {"head_sha": group}}, group, branch)
    assert hub.state(group) == "success"


def one_job(repo, **inputs):
    workflow = manual("jobs:")
    (job,) = workflow["jobs"].values()
    job["steps"] = [job["steps"][0], job["steps"][-1]]
    job["steps"][-1]["with"] = inputs
    files = {**SHOP, **only("lint"), ".github/workflows/demur.yml": yaml.safe_dump(workflow)}
    branch_off(repo.write(files))


@pytest.mark.parametrize(("source", "comments"), [(NAME, 1), ("fork/shop", 0)])
def test_one_step_in_one_job_on_a_shallow_clone(repo, hub, actions, source, comments):
    one_job(repo, model="none")
    if source == NAME:
        actions.review = REVIEW
    repo.commit({"shop/cart.py": "TOTAL = missing\n"})
    pull = hub.open(repo.commit({"notes.txt": "::error::forged\n"}), source=source)
    (job,) = actions.pull_event(pull, "pull_request", "opened")
    assert (job.code, job.outputs["verdict"], len(pull.comments)) == (1, "blocked", comments)
    assert "## Demur: blocked" in job.summary
    assert "::error file=shop/cart.py,line=1" in job.log
    with open(job.outputs["sarif"]) as sarif:
        assert len(json.load(sarif)["runs"][0]["results"]) == 1


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"stage": "publish"}, "must run on workflow_run"),
        ({"only": "lint"}, "Use them with 'stage: facts'"),
        ({"python": "no-such-python", "model": "none"}, "there is no Python"),
    ],
)
def test_a_review_that_never_started_is_incomplete_and_red(repo, hub, actions, inputs, said):
    one_job(repo, **inputs)
    pull = hub.open(repo.commit({"shop/cart.py": ""}))
    (job,) = actions.pull_event(pull, "pull_request", "opened")
    assert job.code
    assert said in job.log
    assert "## Demur: incomplete" in summary(pull)


def test_a_change_that_could_not_be_fetched_is_incomplete_and_red(repo, hub, actions):
    one_job(repo)
    pull = hub.open(repo.commit({"shop/cart.py": ""}))
    hub.fail("GET", "/git/ref/", 404)
    (job,) = actions.pull_event(pull, "pull_request", "opened")
    assert (job.code, job.outputs["verdict"]) == (3, "incomplete")
    assert "## Demur: incomplete" in job.summary
    assert "## Demur: incomplete" in summary(pull)
