"""How a project that has no `manage.py`, such as a reusable app, starts Django for its tests."""

import posixpath
import re
from typing import NamedTuple

from reviewer.change import Snapshot

_TEST_SCRIPT = re.compile(r"(tests?/)?run_?tests\.py")
_TASK_FILE = re.compile(
    r"tox\.(ini|toml)|noxfile\.py|[Mm]akefile|[Jj]ustfile|pyproject\.toml|setup\.cfg"
    r"|[^/]+\.sh|\.github/workflows/[^/]+\.ya?ml"
)
_SETTINGS = re.compile(r"""(?:--settings|DJANGO_SETTINGS_MODULE)["'=:, \t]+([\w.]+)""")


class Start(NamedTuple):
    """One of the two is set."""

    script: str | None = None
    """A script that sets Django up, from the repository's root."""
    settings: str | None = None
    """A settings module, for `python -m django`."""


def find_start(side: Snapshot, folder: str) -> Start | None:
    prefix = "" if folder == "." else f"{folder}/"
    paths = sorted(side.files_in(prefix), key=lambda p: p.count("/"))
    for path in paths:
        if _TEST_SCRIPT.fullmatch(path, len(prefix)) and "django" in (side.text(path) or ""):
            return Start(script=path)
    for path in paths:
        if _TASK_FILE.fullmatch(path, len(prefix)):
            for name in _SETTINGS.findall(side.text(path) or ""):
                module = posixpath.join(prefix, *name.split("."))
                if f"{module}.py" in side or f"{module}/__init__.py" in side:
                    return Start(settings=name)
    return None
