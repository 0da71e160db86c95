"""Start a test runner or mypy on a throwaway tree: demur_launch.py TOOL ARGUMENT...

The tool is imported before the tree joins the import path, so no file of the tree can stand in
for it.
"""

from __future__ import annotations

import functools
import gc
import importlib
import json
import os
import runpy
import subprocess
import sys
from typing import Any


def redirect_editable_installs(checkout: str, root: str) -> None:
    """Without bubblewrap the tree has a path of its own, and installs still name the checkout."""
    environment = os.path.realpath(sys.prefix)

    def moved(path: str) -> str:
        real = os.path.realpath(path)
        installed = environment != checkout and (real + os.sep).startswith(environment + os.sep)
        if (
            installed
            or "site-packages" in real
            or not (real + os.sep).startswith(checkout + os.sep)
        ):
            return path
        return root + real[len(checkout) :]

    sys.path[:] = [moved(path) for path in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: moved(path) for package, path in mapping.items()})
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = [moved(path) for path in paths]


def pass_path_to_children(path: list[str]) -> None:
    """A test may give its child new variables, with which the child would import the checkout."""
    start = subprocess.Popen.__init__

    @functools.wraps(start)
    def with_path(process: Any, *arguments: Any, **options: Any) -> None:
        if (env := options.get("env")) is not None:
            own = filter(None, os.fsdecode(env.get("PYTHONPATH", "")).split(os.pathsep))
            options["env"] = {**env, "PYTHONPATH": os.pathsep.join(dict.fromkeys([*own, *path]))}
        start(process, *arguments, **options)

    subprocess.Popen.__init__ = with_path  # type: ignore[assignment,method-assign]


def main() -> None:
    with open(os.environ["DEMUR_JOB"], encoding="utf-8") as file:
        job = json.load(file)
    tool = sys.argv.pop(1)
    here = sys.path.pop(0)
    plugins = [here] if "events" in job else []  # only a test run needs them
    if job["root"] != job["checkout"]:
        redirect_editable_installs(job["checkout"], job["root"])
        pass_path_to_children(job["path"])
    sys.path += plugins
    # The tool's modules are never garbage, and searching them takes a tenth of a short run.
    gc.disable()
    importlib.import_module(tool)
    if hasattr(gc, "freeze"):  # PyPy has none
        gc.freeze()
    gc.enable()
    sys.path[:0] = job["path"]
    os.environ["PYTHONPATH"] = os.pathsep.join(job["path"] + plugins)
    runpy.run_module(tool, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
