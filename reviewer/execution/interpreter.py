"""The reviewed project's Python, and what it has installed."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from reviewer.errors import UsageError
from reviewer.findings import Frozen
from reviewer.text import decode, digest, trim

KIT = Path(__file__).parent / "kit"
"""Scripts that run inside the project's interpreter, on the standard library alone."""

_FIX = "give --python the interpreter that the project's tests run with, such as .venv/bin/python"


class Interpreter(Frozen):
    executable: Path
    version: tuple[int, int, int]
    prefixes: tuple[Path, ...]
    path: tuple[Path, ...]
    editable: tuple[Path, ...]
    copied: tuple[str, ...]
    """Packages installed as copies of a local folder. The tree's own must win over them."""
    user_base: Path | None

    def has(self, package: str) -> bool:
        return any((folder / package / "__init__.py").exists() for folder in self.libraries)

    def program(self, name: str) -> Path | None:
        folders = [self.executable.parent, *([self.user_base / "bin"] if self.user_base else [])]
        return next((folder / name for folder in folders if (folder / name).is_file()), None)

    @cached_property
    def libraries(self) -> list[Path]:
        """The import path, less the source folders that editable installs add."""
        return [
            folder
            for folder in self.path
            if folder.name in ("site-packages", "dist-packages")
            or any(folder.is_relative_to(prefix / "lib") for prefix in self.prefixes)
        ]

    def mounts(self, checkout: Path) -> list[Path]:
        """What the sandbox must show. Source folders in the checkout come from the tree."""
        wanted = [*self.libraries, *self._outside(checkout), *self._links()]
        for prefix in self.prefixes:
            # The environment may be the checkout itself (`python -m venv .`).
            parts = ("bin", "lib", "lib64", "pyvenv.cfg")
            wanted += [prefix / p for p in parts] if checkout.is_relative_to(prefix) else [prefix]
        return [*wanted, *(path.resolve() for path in wanted)]

    def fingerprint(self, checkout: Path) -> str:
        """Changes when a package is installed, upgraded or, if it is editable, edited."""
        files = [entry for folder in self.libraries for entry in folder.iterdir()]
        for folder in self._outside(checkout):
            for top, folders, names in os.walk(folder):
                folders[:] = [name for name in folders if name.isidentifier()]
                files += [Path(top, name) for name in names if name.endswith((".py", ".so"))]
        stamps = []
        for file in files:
            # A package's folder gets a new time when Python first writes bytecode into it.
            with suppress(OSError):
                dated = file.suffix and file.name != "__pycache__"
                stamps.append((str(file), file.stat().st_mtime_ns if dated else 0))
        return digest(self.executable, self.version, sorted(s for s in stamps if s[1]))

    def _outside(self, checkout: Path) -> list[Path]:
        sources = [f for f in (*self.path, *self.editable) if f not in self.libraries]
        return [
            folder
            for folder in dict.fromkeys(sources)
            if not folder.resolve().is_relative_to(checkout) and not checkout.is_relative_to(folder)
        ]

    def _links(self) -> list[Path]:
        """Each step of the chain of links from the executable to the real program."""
        chain = [self.executable]
        while chain[-1].is_symlink():
            chain.append(Path(os.path.normpath(chain[-1].parent / chain[-1].readlink())))
        return [link.parent for link in chain if link.parent.name == "bin"]


def default_python(folders: list[Path]) -> str:
    """The first folder's `.venv`, else the active environment, else ours."""
    environments = [folder / ".venv" for folder in folders]
    environments += [Path(os.environ[v]) for v in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.getenv(v)]
    pythons = (environment / "bin/python" for environment in environments)
    return str(next((python for python in pythons if python.exists()), sys.executable))


def describe(python: str) -> Interpreter:
    if not (executable := shutil.which(python)):
        raise UsageError(f"there is no Python at {python}", _FIX)
    # Version managers' shims need these to pick a Python. No key is among them.
    keep = ("PATH", "HOME", "LD_LIBRARY_PATH", "PYENV_VERSION", "PYENV_ROOT", "PYTHONUSERBASE")
    env = {name: os.environ[name] for name in keep if name in os.environ}
    command = [os.path.abspath(executable), "-S", "-E", "-B", str(KIT / "describe.py")]
    try:
        done = subprocess.run(command, capture_output=True, env=env, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"cannot run {python}: {error}", _FIX) from None
    try:
        interpreter = Interpreter.model_validate_json(done.stdout.rstrip().rpartition(b"\n")[2])
    except ValidationError:
        complaint = trim(decode(done.stderr), 400).strip()
        raise UsageError(f"{python} is not Python 3.8 or later. {complaint}", _FIX) from None
    return interpreter
