"""Running one side's tests on either side's code."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from pydantic import Field, ValidationError

from reviewer.change import Snapshot
from reviewer.execution import SuiteRun, prepare, run_pytest
from reviewer.findings import Frozen, Text
from reviewer.integrity.assertions import Check, check_at, watched
from reviewer.integrity.harness import KIT, Harness
from reviewer.integrity.surface import Surface

STOPPED = "Stopped"
"""In place of an exception's class, for a test during which pytest died or hung."""


class Seen(Frozen):
    """One check as it ran, or a failure outside any check."""

    test: Text
    path: str = ""
    line: int = 0
    turn: int = 0
    """How many times the test had reached this check."""
    function: str = ""
    """The function of the code under test that the test called last."""
    inputs: tuple[str, ...] = ()
    values: dict[str, str] = Field(default_factory=dict)
    """The plain values of the variables that the check names."""
    error: str = ""
    frames: tuple[tuple[str, int], ...] = ()
    check: Check | None = None

    @property
    def key(self) -> tuple[str, str, int, int]:
        return self.test, self.path, self.line, self.turn

    def filled(self, text: str) -> str:
        return re.sub(r"(?<![\w.'\"])\w+\b(?![='\"])", lambda m: self.values.get(m[0], m[0]), text)

    @property
    def expected(self) -> str:
        return self.filled(self.check.expected) if self.check else ""

    @property
    def shown(self) -> str:
        values = ", ".join(f"{name} = {value}" for name, value in self.values.items())
        return (self.check.text if self.check else "") + (f"\nwith {values}" if values else "")


@dataclass(frozen=True)
class Witnessed:
    run: SuiteRun
    seen: list[Seen]

    @cached_property
    def passes(self) -> dict[tuple[str, str, int, int], Seen]:
        return {seen.key: seen for seen in self.seen if not seen.error}

    @cached_property
    def breaks(self) -> dict[str, list[Seen]]:
        found: dict[str, list[Seen]] = {}
        for seen in self.seen:
            if seen.error:
                found.setdefault(seen.test, []).append(seen)
        return found


def run_across(
    harness: Harness,
    snapshot: Snapshot,
    select: Iterable[str] | None,
    surface: Surface | None,
    *,
    follow: bool = False,
    unskip: bool = False,
    plugins: Sequence[str] = (),
    args: Sequence[str] = (),
) -> SuiteRun:
    """Run tests that may import what `surface` says is missing.

    With `follow`, a name that was moved or renamed is imported from where it is now.
    """
    workspace = harness.workspace
    tree = prepare(workspace, snapshot)
    files = [path for path in snapshot.files if path.endswith(".py") and harness.holds(path)]
    job = {
        "test_files": [str(tree.root / path) for path in files],
        "missing": sorted(surface.missing) if surface else [],
        "modules": surface.modules if surface else [],
        "homes": surface.homes if surface and follow else {},
        "unskip": unskip,
    }
    (tree.io / "sides.json").write_text(json.dumps(job))
    run = run_pytest(
        workspace,
        tree,
        select=select,
        args=args,
        plugins=[KIT / f"{name}.py" for name in ("demur_missing", *plugins)],
        env={"DEMUR_SIDES": str(tree.io / "sides.json")},
    )
    workspace.discard(tree)
    return run


def witness(
    harness: Harness,
    snapshot: Snapshot,
    tests: set[str],
    surface: Surface | None = None,
    *,
    follow: bool = False,
    unskip: bool = False,
) -> Witnessed:
    """Run some tests slowly, and note every check that they make."""
    workspace = harness.workspace
    modules = {test.partition("::")[0] for test in tests}
    texts: dict[str, str] = {}
    rewritten: dict[str, bytes] = {}
    for path in snapshot.files:
        is_helper = path.endswith(".py") and harness.holds(path) and not harness.is_module(path)
        if path.endswith(".py") and (path in modules or is_helper) and harness.holds(path):
            texts[path] = text = snapshot.text(path) or ""
            content = watched(surface.follow(text) if surface and follow else text)
            rewritten |= {path: content} if content != text.encode() else {}
    snapshot = snapshot.with_files(rewritten)
    run = run_across(
        harness, snapshot, tests, surface, follow=follow, unskip=unskip, plugins=["demur_witness"]
    )
    found = []
    for event in run.extra:
        with suppress(ValidationError):
            seen = Seen.model_validate(event)
            found.append(
                seen.but(
                    test=harness.from_root(seen.test),
                    error=workspace.tidy(seen.error),
                    values={name: workspace.tidy(text) for name, text in seen.values.items()},
                    inputs=[workspace.tidy(text) for text in seen.inputs],
                    check=check_at(texts.get(seen.path, ""), seen.line),
                )
            )
    return Witnessed(run, found)
