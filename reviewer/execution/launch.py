"""The command line that starts pytest or mypy on a tree."""

import json
from collections.abc import Iterable
from pathlib import Path

from reviewer.execution.interpreter import KIT, Interpreter
from reviewer.execution.workspace import Tree, Workspace


def launcher(
    workspace: Workspace, tree: Tree, python: Interpreter, tool: str, plugins: Iterable[Path] = ()
) -> tuple[list[str], dict[str, str]]:
    """The command's first words, and the variables that it needs."""
    job = {
        "root": str(tree.root),
        "checkout": str(workspace.checkout),
        "path": workspace.import_path(tree),
        "plugins": [str(folder) for folder in plugins],
    }
    command = [str(python.executable), str(KIT / "demur_launch.py"), tool]
    return command, {"DEMUR_LAUNCH": json.dumps(job)}
