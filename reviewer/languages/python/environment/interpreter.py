"""The reviewed project's Python, and what it has installed."""

import os
import shutil
import subprocess
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from reviewer.errors import UsageError
from reviewer.findings import Frozen
from reviewer.util.stamps import stamp
from reviewer.util.text import decode, digest, trim

PLUGINS = Path(__file__).parents[1] / "plugins"
"""Scripts that run inside the project's interpreter, on the standard library alone."""

OWN_PYTHON = "Demur's own Python"

_FIX = "give --python the interpreter that the project's tests run with, such as .venv/bin/python"


class Interpreter(Frozen):
    executable: Path
    version: tuple[int, int, int]
    prefixes: tuple[Path, ...]
    path: tuple[Path, ...]
    editable: tuple[Path, ...]
    copied: tuple[str, ...]
    """Packages installed by copying a local folder. Tests must import the tree's instead."""
    user_base: Path | None
    standard_modules: tuple[str, ...] = ()
    """Empty before Python 3.10."""
    origin: str = OWN_PYTHON
    """How it was found, such as "Poetry's environment"."""

    @property
    def is_fallback(self) -> bool:
        return self.origin == OWN_PYTHON

    def has(self, package: str) -> bool:
        return any((folder / package / "__init__.py").exists() for folder in self.libraries)

    def program(self, name: str) -> Path | None:
        folders = [self.executable.parent, *([self.user_base / "bin"] if self.user_base else [])]
        return next((folder / name for folder in folders if (folder / name).is_file()), None)

    @cached_property
    def libraries(self) -> list[Path]:
        """The import path, without the source folders that editable installs add."""
        return [
            folder
            for folder in self.path
            if folder.name in ("site-packages", "dist-packages")
            or any(folder.is_relative_to(prefix / "lib") for prefix in self.prefixes)
        ]

    def mounts(self, checkout: Path) -> list[Path]:
        """The paths to mount in the sandbox. Source inside the checkout comes from the tree."""
        wanted = [*self.libraries, *self._external_sources(checkout), *self._symlink_folders()]
        for prefix in self.prefixes:
            # The environment may be the checkout itself (`python -m venv .`).
            parts = ("bin", "lib", "lib64", "pyvenv.cfg")
            wanted += [prefix / p for p in parts] if checkout.is_relative_to(prefix) else [prefix]
        return [*wanted, *(path.resolve() for path in wanted)]

    def fingerprint(self, checkout: Path) -> str:
        """Changes with any file on the import path, except those that come from the tree."""
        sources = [stamp(folder) for folder in self._external_sources(checkout)]
        return digest(self.executable, self.version, self.library_stamps, sources)

    @cached_property
    def library_stamps(self) -> list[str]:
        return [stamp(folder) for folder in self.libraries]

    def _external_sources(self, checkout: Path) -> list[Path]:
        sources = [f for f in (*self.path, *self.editable) if f not in self.libraries]
        return [
            folder
            for folder in dict.fromkeys(sources)
            if not folder.resolve().is_relative_to(checkout) and not checkout.is_relative_to(folder)
        ]

    def _symlink_folders(self) -> list[Path]:
        """The folder of each symlink between the executable and the real program."""
        chain = [self.executable]
        while chain[-1].is_symlink():
            chain.append(Path(os.path.normpath(chain[-1].parent / chain[-1].readlink())))
        return [link.parent for link in chain if link.parent.name == "bin"]


def describe(python: str, checkout: Path) -> Interpreter:
    """Ask an interpreter about itself. It runs outside the sandbox, but no checkout code does."""
    if not (executable := shutil.which(python)):
        raise UsageError(f"there is no Python at {python}", _FIX)
    # A version manager's shim needs these variables to choose a Python. None is a secret.
    keep = ("PATH", "HOME", "LD_LIBRARY_PATH", "PYENV_VERSION", "PYENV_ROOT", "PYTHONUSERBASE")
    env = {name: os.environ[name] for name in keep if name in os.environ}
    script = PLUGINS / "describe.py"
    command = [os.path.abspath(executable), "-S", "-E", "-B", str(script), str(checkout)]
    try:
        done = subprocess.run(command, capture_output=True, env=env, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"cannot run {python}: {error}", _FIX) from None
    try:
        return Interpreter.model_validate_json(done.stdout.rstrip().rpartition(b"\n")[2])
    except ValidationError:
        stderr = trim(decode(done.stderr), 400).strip()
        raise UsageError(f"{python} is not Python 3.8 or later. {stderr}", _FIX) from None
