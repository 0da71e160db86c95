import json
from importlib.resources import files

import pytest
from click.testing import CliRunner

from reviewer.cli import main

EXAMPLES = files("reviewer.examples")
SHOP = "changes/session-cache/base"


class Scene:
    """The shop of the examples, the plan to cache its sessions, and a scripted critic."""

    example = (EXAMPLES / "plans/session-cache.md").read_text()

    def __init__(self, repo, server):
        self.repo, self.server = repo, server
        self.file = repo.path / "plan.md"
        paths = "shop/__init__.py", "shop/sessions.py", "tests/test_sessions.py"
        shop = {path: (EXAMPLES / SHOP / path).read_text() for path in paths}
        repo.commit({**shop, "plan.md": self.example})
        server.on("Marks", {"marks": []})
        self.objects(self.reason())

    @staticmethod
    def reason(**fields):
        return {
            "step": "log_out deletes the token from the store and from _CACHE",
            "objection": "A log-out clears the cache of one replica only.",
            "scenario": "Replica A caches a token, B logs it out, and A still accepts it.",
            "assumption": "There is one process.",
            "check": "Log out on one replica and ask another.",
            "kind": "state",
            "severity": "high",
            "confidence": 0.9,
            "path": "",
            "line": 0,
            "quote": "",
            **fields,
        }

    def objects(self, *reasons, unsaid=()):
        self.server.on("Critique", {"reasons": list(reasons), "unsaid": list(unsaid)})

    def run(self, *args, text=None, folder=None):
        """On `plan.md`, or on `text` through a pipe."""
        words = ["plan", self.file if text is None else "-", "--repo", folder or self.repo.path]
        words = [str(word) for word in (*words, *args)]
        return CliRunner().invoke(main, words, input=text, catch_exceptions=False)

    def json(self, *args, **where):
        result = self.run(*args, "--format", "json", **where)
        assert result.stdout, result.stderr
        return Shown(json.loads(result.stdout), exit_code=result.exit_code)

    def review(self, *args):
        return Shown(self.repo.json("--plan", self.file, *args))

    def sent(self, task="Critique"):
        return self.server.asked(task)[-1].text


class Shown(dict):
    def check(self, name):
        (found,) = [check for check in self["checks"] if check["name"] == name]
        return found

    def section(self, start):
        return [i for s in self["sections"] if s["title"].startswith(start) for i in s["items"]]

    def messages(self):
        return [finding["message"] for finding in self["findings"]]

    def rules(self):
        return sorted(finding["rule"] for finding in self["findings"])


@pytest.fixture
def scene(repo, server):
    return Scene(repo, server)


@pytest.fixture
def nowhere(tmp_path):
    """A folder outside any repository."""
    (tmp_path / "elsewhere").mkdir()
    return tmp_path / "elsewhere"
