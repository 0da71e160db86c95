"""Building a bundled example as a real repository."""

import shutil
from importlib.resources import files
from pathlib import Path

import git

from reviewer.errors import UsageError


def build_example(name: str, folder: Path) -> None:
    """The base on `main`, and the change on a branch that is checked out."""
    examples = {e.name: Path(str(e)) for e in (files("reviewer.examples") / "changes").iterdir()}
    if name not in examples:
        raise UsageError(f"there is no example {name!r}", f"one of {', '.join(sorted(examples))}")
    author = git.Actor("Example", "example@example.com")
    message = (examples[name] / "message.txt").read_text("utf-8")
    with git.Repo.init(folder, initial_branch="main") as repo:
        for side, words in (("base", "Start"), ("head", message)):
            if side == "head":
                repo.head.reference = repo.create_head("change")
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(examples[name] / side, folder, dirs_exist_ok=True, ignore=ignore)
            repo.index.add([str(path.relative_to(folder)) for path in folder.glob("[!.]*/**/*.py")])
            repo.index.commit(words, author=author, committer=author, skip_hooks=True)
