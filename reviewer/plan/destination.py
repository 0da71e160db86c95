"""Where acceptance tests go, and the line of policy that locks them there."""

import itertools
import json
import os
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from reviewer.errors import UsageError
from reviewer.plan.document import Plan
from reviewer.policy.schema import matches
from reviewer.session import Session

_USUAL = "tests/acceptance"


@dataclass(frozen=True)
class Destination:
    session: Session
    folder: Path
    inside: str
    """The folder from the repository's root. For one outside, where its tests would go."""

    @classmethod
    def of(cls, session: Session, folder: Path) -> Self:
        folder, root = folder.resolve(), session.change.store.root
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            cause = f"cannot write tests to {folder}: {nearest} is not a writable folder"
            raise UsageError(cause, f"give --write-tests another, such as {_USUAL}")
        inside = folder.relative_to(root).as_posix() if folder.is_relative_to(root) else _USUAL
        return cls(session, folder, inside)

    def free_path(self, plan: Plan) -> str:
        """pytest refuses two test modules of one name, so it is new to the whole repository."""
        stem = "_".join(re.findall(r"[a-z0-9]+", Path(plan.name).stem.lower()))[:40]
        stem = "plan" if stem in ("", "stdin") else stem
        taken = set(map(posixpath.basename, self.session.change.head.entries))
        names = (f"test_{stem}{f'_{n}' if n > 1 else ''}.py" for n in itertools.count(1))
        name = next(n for n in names if n not in taken and not os.path.lexists(self.folder / n))
        return posixpath.normpath(f"{self.inside}/{name}")

    def write(self, path: str, code: str) -> Path:
        file = self.folder / posixpath.basename(path)
        self.folder.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as new:
            new.write(code)
        return file

    def advice(self, path: str, file: Path) -> tuple[str, ...]:
        is_inside = file.is_relative_to(self.session.change.store.root)
        place = path if is_inside else f"{file}, move it to {path}"
        read = f"Read {place}, and correct it where it asks for the wrong thing."
        if matches(self.session.policy.locked, path):
            return read, "Commit it to the base branch. The policy's `locked` already covers it."
        patterns = [*self.session.policy.locked, self._pattern(path)]
        commit = (
            "Commit it to the base branch, with this line at the top of the policy"
            " (.review.toml, or [tool.review] in pyproject.toml):"
        )
        return read, commit, f"`locked = {json.dumps(patterns, ensure_ascii=False)}`"

    def _pattern(self, path: str) -> str:
        """The whole folder, unless that would lock other files, or the suite's future ones."""
        files = self.session.change.head.entries
        is_shared = self.inside in (".", "test", "tests") or any(
            file.startswith(f"{self.inside}/") for file in files
        )
        literal = re.sub(r"[\\*?\[!#]", r"\\\g<0>", path if is_shared else self.inside)
        if not is_shared:
            return f"{literal}/**"
        return literal if "/" in literal else f"/{literal}"
