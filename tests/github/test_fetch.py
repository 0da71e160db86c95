"""From a workflow's event to the commits that are reviewed."""

from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from support.github import NAME
from support.repo import Repo

OPT_IN = {".review.toml": "github.fork_proofs = true"}


@pytest.fixture
def clone(site, tmp_path):
    """The default branch at depth 1, as actions/checkout leaves it."""
    made = Repo(tmp_path / "clone")
    made.git("remote", "add", "origin", site.repo.path.as_uri())
    made.git("fetch", "-q", "--depth=1", "origin", "main")
    made.git("checkout", "-q", "FETCH_HEAD")
    return made


def after_stage_one(site, **run):
    usual = {"event": "pull_request", "head_sha": site.pull.head, "pull_requests": []}
    site.event("workflow_run", {"workflow_run": usual | run})


def fetch(site, clone, *options):
    result = site.run("fetch", "--repo", clone.path, *options)
    assert result.exit_code == 0, result.output
    return dict(line.split("=", 1) for line in result.stdout.splitlines())


def test_a_head_on_no_branch_is_fetched_with_its_history_and_not_checked_out(site, clone):
    site.on_main({"later.txt": "the base moved on"})
    site.repo.git("checkout", "-q", "main")
    site.repo.git("branch", "-D", "feature")
    after_stage_one(site)
    found = fetch(site, clone, "--description", site.folder / "description.md")
    tip = site.repo.git("rev-parse", "main")
    assert found == {"base": tip, "head": site.pull.head, "proofs": "true"}
    assert clone.git("merge-base", tip, site.pull.head) == site.base
    assert (clone.git("rev-parse", "HEAD"), clone.git("status", "--short")) == (site.base, "")
    assert (site.folder / "description.md").read_text().strip() == "Change the shop"


@pytest.mark.parametrize("source", ["fork/shop", None])
def test_only_the_default_branch_can_allow_proofs_on_a_fork(site, clone, source):
    site.pull.source = source
    site.push(OPT_IN)
    site.repo.git("branch", "side")
    site.pull.base = "side"
    after_stage_one(site)
    assert fetch(site, clone)["proofs"] == "false"
    site.on_main(OPT_IN)
    assert fetch(site, clone)["proofs"] == "true"


def test_a_merge_group_is_reviewed_as_a_fork_is(site, clone):
    group = {"base_sha": site.base, "head_sha": site.pull.head}
    site.event("merge_group", {"merge_group": group, "repository": {"default_branch": "main"}})
    assert fetch(site, clone) == {"base": site.base, "head": site.pull.head, "proofs": "false"}


@pytest.mark.parametrize("name", ["pull_request", "workflow_run"])
@pytest.mark.parametrize("since", ["pushed", "closed"])
def test_an_event_that_is_out_of_date_reviews_nothing(site, clone, name, since):
    pull = {"number": 1, "head": {"sha": site.pull.head}}
    site.event(name, {name: pull if name == "pull_request" else {"head_sha": site.pull.head}})
    if since == "pushed":
        site.push()
    else:
        site.pull.state = "closed"
    result = site.run("fetch", "--repo", clone.path)
    assert result.exit_code == 0
    assert result.stdout.startswith("::warning title=Demur::Nothing was reviewed")
    assert "head=" not in result.stdout


def test_a_fork_cannot_pass_for_another_pull_request_with_its_head(site, hub, clone):
    fork = hub.open(site.pull.head, source="fork/shop")
    run = {"head_repository": {"full_name": "fork/shop"}, "head_branch": "feature"}
    after_stage_one(site, display_title="Demur facts for #1", **run)
    assert fetch(site, clone)["proofs"] == "false"
    site.publish()
    assert (len(site.pull.comments), len(fork.comments)) == (0, 1)


def test_the_runs_title_chooses_between_two_targets_of_one_branch(site, hub, clone):
    site.repo.git("branch", "release", site.base)
    site.on_main({"later.txt": ""})
    hub.open(site.pull.head, base="release")
    run = {"head_repository": {"full_name": NAME}, "head_branch": "feature"}
    after_stage_one(site, display_title="Demur facts for #2", **run)
    assert fetch(site, clone)["base"] == site.base
    after_stage_one(site, **run)
    assert fetch(site, clone)["base"] == site.repo.git("rev-parse", "main")


@pytest.mark.parametrize(
    ("name", "payload", "said"),
    [
        ("push", {"after": "a" * 40}, "names no commit"),
        ("pull_request", [], "names no commit"),
        ("workflow_run", {"workflow_run": {"head_sha": "--all\nproofs=true"}}, "names no commit"),
        (
            "merge_group",
            {
                "merge_group": {"head_sha": "a" * 40, "base_sha": "--all"},
                "repository": {"default_branch": "main"},
            },
            "not a commit id",
        ),
        ("pull_request_target", {"pull_request": {"head": {"sha": "a" * 40}}}, "review init"),
    ],
)
def test_an_event_that_names_no_change_is_refused(site, clone, name, payload, said):
    site.event(name, payload)
    result = site.run("fetch", "--repo", clone.path)
    assert (result.exit_code, result.stdout) == (2, "")
    assert said in result.stderr


def test_without_a_checkout_it_asks_for_one(site, tmp_path):
    after_stage_one(site)
    result = site.run("fetch", "--repo", Repo(tmp_path / "empty").path)
    assert result.exit_code == 2
    assert "actions/checkout" in result.stderr


@pytest.fixture
def git_server():
    """A git host with no repositories. Its `logins` are each request's Authorization headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.logins.append(self.headers.get_all("Authorization", []))
            self.send_error(404)

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.logins = []
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("is_github", [True, False])
def test_git_sends_the_token_once_and_to_githubs_server_alone(
    site, clone, git_server, monkeypatch, is_github
):
    address = f"http://127.0.0.1:{git_server.server_port}"
    monkeypatch.setenv("GITHUB_SERVER_URL", address if is_github else address[:-1])
    monkeypatch.setenv("GITHUB_OUTPUT", str(site.folder / "output"))
    clone.git("remote", "set-url", "origin", f"{address}/{NAME}")
    clone.git("config", f"http.{address}/.extraheader", "Authorization: Basic left")
    after_stage_one(site)
    result = site.run("fetch", "--repo", clone.path)
    secret = b64encode(b"x-access-token:write").decode()
    assert git_server.logins == [[f"Basic {secret}" if is_github else "Basic left"]]
    assert secret not in result.output + (clone.path / ".git/config").read_text()
    assert (result.exit_code, "git could not fetch" in result.stderr) == (3, True)
    assert (site.folder / "output").read_text() == f"head={site.pull.head}\n"
