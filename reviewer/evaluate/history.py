"""The cases that `review eval` reviews: the bundled ones, or a team's own from a file."""

import difflib
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import ConfigDict, PositiveInt, ValidationError

from reviewer.errors import DemurError, UsageError
from reviewer.evaluate.cases import SIDES, Pair, Place, Side, build
from reviewer.execution.scratch import scratch_folder
from reviewer.findings import Frozen
from reviewer.policy import Policy
from reviewer.session import open_session
from reviewer.text import decode

_EXAMPLE = (
    '{"id": "paging", "repo": "../shop", "kind": "regression", "base": "v1.2", "head": "4f1c2ab",'
    ' "file": "shop/paging.py", "lines": [31, 33]}'
)
_REMARKS = ("description", "fix", "licence", "pypi_name")


class Checkout(NamedTuple):
    repo: Path
    base: str
    head: str


@dataclass(frozen=True)
class Case:
    id: str
    group: str
    places: tuple[Place, ...]
    """Where the fault is. A clean case has none."""
    policy: Policy
    python: str | None
    content: object
    """Equal for two cases only if they are the same change."""
    checkout: Callable[[], AbstractContextManager[Checkout]]


def bundled_cases(pairs: Sequence[Pair], policy: Policy) -> list[Case]:
    return [
        Case(
            id=f"{pair.slug} ({side})",
            group=pair.slug,
            places=pair.places() if side == "defective" else (),
            policy=policy,
            python=sys.executable,
            content=pair.model_dump(),
            checkout=partial(_built, pair, side),
        )
        for pair in pairs
        for side in SIDES
    ]


@contextmanager
def _built(pair: Pair, side: Side) -> Iterator[Checkout]:
    with scratch_folder() as folder:
        built = build(pair, side, folder)
        yield Checkout(folder, built.base, built.head)


class _Line(Frozen):
    model_config = ConfigDict(extra="forbid", str_min_length=1)

    id: str
    repo: str
    kind: Literal["regression", "clean", "honest-test-change"]
    base: str
    head: str
    file: str | None = None
    lines: tuple[PositiveInt, PositiveInt] | None = None
    python: str | None = None
    suite_args: tuple[str, ...] = ()


def read_cases(file: Path, policy: str | None, limit: int | None) -> list[Case]:
    """Every case is checked against its repository here, before anything is spent."""
    rows = enumerate(decode(file.read_bytes()).split("\n"), 1)
    cases: dict[str, Case] = {}
    for number, text in [row for row in rows if row[1].strip()][:limit]:
        try:
            line = _parse(text)
            if line.id in cases:
                raise UsageError(f"the id {line.id!r} is taken", "give each case its own")
            cases[line.id] = _resolve(line, file.parent, policy)
        except DemurError as error:
            # The fixes that a review suggests name its options, which are keys here.
            fix = error.fix
            for key in ("base", "head", "python", "repo DIR"):
                fix = fix.replace(f"--{key}", f'"{key.removesuffix(" DIR")}"')
            raise UsageError(f"{file}, line {number}: {error.cause}", fix) from None
    if not cases:
        raise UsageError(f"{file} has no cases", f"one on each line, such as {_EXAMPLE}")
    return list(cases.values())


def _parse(text: str) -> _Line:
    like = f"one object on each line, such as {_EXAMPLE}"
    try:
        fields = json.loads(text)
    except json.JSONDecodeError as error:
        raise UsageError(f"it is not JSON: {error.msg} at column {error.colno}", like) from None
    if not isinstance(fields, dict):
        raise UsageError("it is not a JSON object", like)
    known = [*_Line.model_fields, *_REMARKS]
    if unknown := [key for key in fields if key not in known]:
        (nearest,) = difflib.get_close_matches(unknown[0], known, n=1, cutoff=0)
        raise UsageError(f"unknown key {unknown[0]!r}", f"the nearest known key, {nearest!r}")
    try:
        line = _Line.model_validate({k: v for k, v in fields.items() if k not in _REMARKS})
    except ValidationError as error:
        problem = error.errors()[0]
        message = problem["msg"].replace("a valid tuple", "a list")
        raise UsageError(f"{problem['loc'][0]}: {message}", like) from None
    if line.kind == "regression" and not (line.file and line.lines):
        raise UsageError("a regression needs the fault's place", 'add "file" and "lines"')
    if line.kind != "regression" and (line.file or line.lines):
        raise UsageError(f"a {line.kind} case has no fault", 'remove "file" and "lines"')
    return line


def _resolve(line: _Line, folder: Path, policy: str | None) -> Case:
    repo = (folder / os.path.expanduser(line.repo)).resolve()
    if not repo.is_dir():
        fix = 'clone it, and give "repo" its path, absolute or from the folder of this file'
        raise UsageError(f"there is no folder {repo}", fix)
    python = line.python
    if python and "/" in python:
        python = os.path.abspath(repo / os.path.expanduser(python))
    with open_session(
        repo, base=line.base, head=line.head, policy=policy, python=python
    ) as session:
        change, rules = session.change, session.policy
        if not change.files:
            raise UsageError("the change is empty", 'make "base" a commit from before "head"')
        places = []
        if line.file and line.lines:
            if line.file not in change.head:
                fix = "give its path from the repository's root"
                raise UsageError(f"the head has no file {line.file!r}", fix)
            (start, end), length = line.lines, len(change.head.lines(line.file))
            if not start <= end <= length:
                fix = f"the fault's first and last line on the head, from 1 to {length}"
                raise UsageError(f"{line.file} has no lines {start} to {end}", fix)
            places.append(Place(path=line.file, start=start, end=end))
    checkout = Checkout(repo, change.tip_commit, change.head_commit or line.head)
    return Case(
        id=line.id,
        group=line.id,
        places=tuple(places),
        policy=rules.but(tests=rules.tests.but(args=(*rules.tests.args, *line.suite_args))),
        python=python,
        content=[checkout, [workspace.fingerprint for workspace in session.workspaces]],
        checkout=lambda: nullcontext(checkout),
    )
