"""A real git repository, and the command run on it."""

import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from click.testing import CliRunner

import reviewer

REVIEW = str(Path(sys.executable).parent / "review")

PAGING = """\
def pages(total, size):
    return (total + size - 1) // size
"""
SHOP = {
    "shop/__init__.py": "",
    "shop/paging.py": PAGING,
    "tests/test_paging.py": """\
        from shop.paging import pages


        def test_full_pages():
            assert pages(20, 10) == 2
        """,
}


class Repo:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.path, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="replace").strip()

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes."""
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(
                    content if isinstance(content, bytes) else dedent(content).encode()
                )
        return self

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def change(self, base, head, message="Change"):
        """Commit `base` on main, then `head` on a branch."""
        self.commit(base, "Start")
        self.git("checkout", "-q", "-b", "feature")
        self.commit(head, message)
        return self

    def facts(self, **options):
        """The Python API's report, with no model."""
        return reviewer.review(self.path, no_model=True, **options)

    def run(self, *args, stdin=None):
        """The command line, in this process."""
        from reviewer.cli import main

        words = [*map(str, args), "--repo", str(self.path)]
        return CliRunner().invoke(main, words, input=stdin, catch_exceptions=False)

    def json(self, *args):
        result = self.run(*args, "--format", "json")
        assert result.stdout, result.stderr
        return json.loads(result.stdout)


def only(*checks, extra=""):
    """A policy file that switches the other built-in checks off, which keeps a test quick."""
    off = [c for c in ("lint", "types", "tests", "security", "integrity") if c not in checks]
    return {".review.toml": "".join(f"{c}.enabled = false\n" for c in off) + dedent(extra)}


def check(report, name):
    (found,) = [c for c in report.checks if c.name == name]
    return found


def rules(report, source=None):
    return sorted(f.rule for f in report.findings if source in (None, f.source))
