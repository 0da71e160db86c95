import json
import re
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from support.github import NAME, GitHub

from reviewer.cli import main
from reviewer.findings import CheckResult, Finding, Report
from reviewer.github.api import client

LINES = [f"value_{number} = {number}\n" for number in range(1, 41)]


@pytest.fixture
def waits(monkeypatch):
    """The pauses that the client would have made."""
    pauses = []
    monkeypatch.setattr(client, "time", SimpleNamespace(sleep=pauses.append, time=lambda: 1000))
    return pauses


@pytest.fixture
def hub(repo, monkeypatch, waits, tmp_path):
    github = GitHub(repo)
    # Each client would otherwise load every root certificate, which is most of a test's time.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.setenv("GITHUB_API_URL", github.url)
    monkeypatch.setenv("GITHUB_REPOSITORY", NAME)
    monkeypatch.setenv("GITHUB_TOKEN", "write")
    yield github
    github.close()


@pytest.fixture
def site(hub, tmp_path, monkeypatch):
    return Site(hub, tmp_path, monkeypatch)


class Site:
    """An open pull request that changes line 5 of `shop.py`, and the commands run on it."""

    def __init__(self, hub, folder, monkeypatch):
        self.hub, self.repo, self.folder, self.monkeypatch = hub, hub.repo, folder, monkeypatch
        self.text = "".join(LINES).replace("value_5 = 5", "value_5 = broken")
        self.base = self.repo.commit({"shop.py": "".join(LINES)})
        self.repo.git("checkout", "-q", "-b", "feature")
        self.pull = hub.open(self.repo.commit({"shop.py": self.text}))

    def push(self, files=None, pusher="author"):
        self.hub.push(self.pull, self.repo.commit(files), pusher)

    def rebase(self, pusher="author"):
        self.repo.git("rebase", "-q", "main")
        self.hub.push(self.pull, self.repo.git("rev-parse", "HEAD"), pusher, "force_push")

    def act_as(self, author, committer=None):
        """The accounts that later commits name."""
        self.monkeypatch.setenv("GIT_AUTHOR_EMAIL", f"{author}@example.com")
        self.monkeypatch.setenv("GIT_COMMITTER_EMAIL", f"{committer or author}@example.com")

    def on_main(self, files):
        self.repo.git("checkout", "-q", "main")
        self.repo.commit(files)
        self.repo.git("checkout", "-q", "feature")

    def event(self, name, payload):
        (self.folder / "event.json").write_text(json.dumps(payload))
        self.monkeypatch.setenv("GITHUB_EVENT_NAME", name)
        self.monkeypatch.setenv("GITHUB_EVENT_PATH", str(self.folder / "event.json"))

    @staticmethod
    def finding(**fields):
        usual = {"id": "aaaa1111", "source": "lint", "rule": "F821", "severity": "high"}
        place = {"blocking": True, "path": "shop.py", "line": 5, "message": "Undefined name"}
        return Finding(**usual | place | fields)

    def save(self, *findings, errors=(), **fields):
        checks = [
            CheckResult(name=name, status="error" if name in errors else "pass", summary="ran")
            for name in ("lint", "tests", "reviewer")
        ]
        usual = {"base": self.base, "head": self.pull.head, "files": 1, "checks": checks}
        file = self.folder / "report.json"
        file.write_text(Report(findings=findings, **usual | fields).model_dump_json())
        return file

    def run(self, *words):
        return CliRunner().invoke(main, ["github", *map(str, words)], catch_exceptions=False)

    def publish(self, *findings, options=(), **fields):
        result = self.run("publish", self.save(*findings, **fields), *options)
        assert result.exit_code == 0, result.output
        return result

    def is_open(self, *options):
        """Run the gate. Its exit code and its status must agree."""
        result = self.run("gate", "--pr", self.pull.number, *options)
        assert result.exit_code in (0, 1), result.output
        latest = self.hub.statuses[self.pull.head][0]
        assert (latest["state"] == "success") == (result.exit_code == 0)
        return result.exit_code == 0

    @property
    def reason(self):
        return self.hub.statuses[self.pull.head][0]["description"]

    @property
    def summary(self):
        (comment,) = [c for c in self.pull.comments if c["body"].startswith("<!-- demur:summary")]
        return comment

    @property
    def replies(self):
        return [c["body"] for c in self.pull.comments if c["body"].startswith("<!-- demur:reply")]

    @property
    def template(self):
        return re.findall(r"```text\n(Sign-off: .*?)\n```", self.summary["body"], re.DOTALL)[-1]

    @property
    def filled(self):
        text = self.template.replace("<your reason>", "intended, the caller defines it")
        return re.sub("<what.*>", "ran the paging tests and tried an empty basket", text)

    def sign(self, login="alice"):
        return self.hub.review(self.pull, login, self.filled)
