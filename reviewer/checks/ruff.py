"""Running ruff on named files."""

import json
import uuid
from collections.abc import Sequence
from pathlib import Path

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from reviewer.checks.attribution import Diagnostic
from reviewer.errors import StepError
from reviewer.execution import Tree, Workspace
from reviewer.text import trim

_BATCH = 1000  # files on one command line


def our_ruff() -> Path:
    return Path(find_ruff_bin())


def run_ruff(
    workspace: Workspace, tree: Tree, program: Path, paths: Sequence[str], options: Sequence[str]
) -> list[Diagnostic]:
    found = []
    # With `fix = true` in its settings, ruff would mend the file and report nothing.
    command = [str(program), "check", "--no-fix", "--no-fix-only", "--no-cache", *options]
    for start in range(0, len(paths), _BATCH):
        report = tree.io / f"{uuid.uuid4().hex}.json"
        ran = workspace.run(
            tree,
            [*command, "--", *paths[start : start + _BATCH]],
            cwd=".",
            # Unlike the flag, these are understood by every version.
            env={"RUFF_OUTPUT_FORMAT": "json", "RUFF_FORMAT": "json"},
            readable=[program.resolve()],
            stdout=report,
        )
        try:
            items = json.loads(tree.read(report) or b"")
        except ValueError:
            items = None
        if ran.code not in (0, 1) or not isinstance(items, list) or (ran.code and not items):
            complaint = trim(workspace.tidy(ran.output), 1500).strip()
            raise StepError(f"ruff {ran.ending}: {complaint or 'it printed no report'}")
        found += [
            Diagnostic(
                path=tree.relative(item["filename"]),
                line=item["location"]["row"],
                rule=item["code"] or "invalid-syntax",
                message=workspace.tidy(item["message"]),
            )
            for item in items
        ]
    return found
