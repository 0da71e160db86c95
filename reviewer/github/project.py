"""What `review init` can tell from a project's files: its Python, and how to install its tests."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from reviewer.errors import UsageError
from reviewer.text import decode

_USUAL_MINOR = 12
_FOR_TESTS = ("test", "tests", "testing", "dev")
_LIST_NAMES = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt")
_LISTS = (
    "requirements.txt",
    *(form.format(name) for name in _FOR_TESTS for form in (*_LIST_NAMES, "requirements/{}.txt")),
)


@dataclass(frozen=True)
class Project:
    root: Path
    pyproject: dict[str, Any]

    @classmethod
    def around(cls, folder: Path) -> Self:
        """The project at the top of the checkout that holds `folder`."""
        folder = folder.resolve()
        root = next((f for f in (folder, *folder.parents) if (f / ".git").exists()), None)
        if not root:
            fix = "run it inside one, or give --repo DIR"
            raise UsageError(f"{folder} is not in a git checkout", fix)
        try:
            return cls(root, tomllib.loads(_text(root / "pyproject.toml")))
        except tomllib.TOMLDecodeError as error:
            raise UsageError(f"pyproject.toml is not valid TOML: {error}", "correct it") from None

    @property
    def has_policy_table(self) -> bool:
        return "review" in self._table("tool")

    @property
    def python(self) -> str:
        """The version that the project pins, else the allowed one that is nearest the usual."""
        if pinned := re.search(r"^3\.\d+", _text(self.root / ".python-version"), re.MULTILINE):
            return pinned[0]
        minor = _USUAL_MINOR
        bounds = str(self._table("project").get("requires-python", ""))
        for sign, number, patch in re.findall(r"([<>=~!]+)\s*3\.(\d+)(\.[\d*]+)?", bounds):
            if sign == "==" or (sign == "~=" and patch):
                minor = int(number)
            elif sign in (">", ">=", "~="):
                minor = max(minor, int(number))
            elif sign in ("<", "<="):
                minor = min(minor, int(number) - (sign == "<" and patch in ("", ".0")))
        return f"3.{minor}"

    @property
    def install_command(self) -> str:
        words = ["python -m pip install pytest"]
        words += [f"-r {name}" for name in _LISTS if (self.root / name).is_file()]
        if {"project", "build-system"} & self.pyproject.keys() or (self.root / "setup.py").exists():
            extras = ",".join(self._for_tests("project", "optional-dependencies"))
            words.append(f"-e '.[{extras}]'" if extras else "-e .")
        groups = [f"--group {name}" for name in self._for_tests("dependency-groups")]
        # The pip that comes with an older Python has no --group.
        upgrade = "python -m pip install --upgrade pip\n" if groups else ""
        return upgrade + " ".join(words + groups)

    def _for_tests(self, *keys: str) -> list[str]:
        return [name for name in _FOR_TESTS if name in self._table(*keys)]

    def _table(self, *keys: str) -> dict[str, Any]:
        table = self.pyproject
        for key in keys:
            inner = table.get(key)
            table = inner if isinstance(inner, dict) else {}
        return table


def _text(file: Path) -> str:
    return decode(file.read_bytes()) if file.is_file() else ""
