"""An observer that reports what the tests look for and do not find, and what they connect to.

It does not know what the user has. Demur compares these events with that afterwards.
"""

from __future__ import annotations

import atexit
import os
import pathlib  # noqa: F401  Before Python 3.11 it must see the real `os.stat` when it loads.
import re
import sys
from typing import Any

from demur_events import JOB, emit  # type: ignore[import-not-found]

_ROOT = JOB["root"] + os.sep
_STANDARD = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(__file__) + os.sep, "<frozen")
_INSTALLED = (os.path.dirname(os.__file__), os.path.dirname(__file__), "/proc/", "/sys/", "/dev/")
# These connect from C, where no audit event is raised.
_DRIVERS = ("psycopg", "psycopg2", "MySQLdb", "mariadb", "pyodbc", "pymssql", "oracledb", "pylibmc")
_DRIVERS += ("confluent_kafka", "grpc", "pycurl", "uvloop", "zmq")  # type: ignore[assignment]
# These list folders to find modules, whatever else the folders hold.
_MODULE_SEARCH = ("importlib._bootstrap", "importlib/metadata", "pkgutil.py", "unittest/loader.py")
# The rest of the standard library reads variables for its own ends, as `shutil` reads COLUMNS.
_ENVIRON = re.compile(r"\b(os|posixpath|_collections_abc|demur_access)(\.py|>)$")
_MOST_PER_TEST = 300

_stat, _access, _getcwd, _normpath = os.stat, os.access, os.getcwd, os.path.normpath
_Environ: Any = type(os.environ)
_get_variable, _list_variables = _Environ.__getitem__, _Environ.__iter__
_seen: set[tuple[str, str]] = set()
_test = ""


def _asker(what: str) -> tuple[str, str, int]:
    """Who asked, and the nearest line of the project's. See `Access` for the three answers."""
    frame: Any = sys._getframe(2)
    through_library = False
    while frame:
        file = frame.f_code.co_filename
        if "-packages" in file or any(part in file for part in _MODULE_SEARCH):
            through_library = True
        elif file.startswith(_ROOT):
            return "library" if through_library else "project", file[len(_ROOT) :], frame.f_lineno
        elif not file.startswith(_STANDARD) or (what == "variable" and not _ENVIRON.search(file)):
            through_library = True
        frame = frame.f_back
    return "runner", "", 0


def _note(what: str, name: str) -> None:
    if (what, name) in _seen:
        return
    inside = name.startswith(_ROOT)
    if len(_seen) > _MOST_PER_TEST and what == "path" and not inside:
        return
    asker, file, line = _asker(what)
    if asker != "runner" or (what == "path" and inside):
        emit("access", what=what, name=name, by=asker, test=_test, file=file, line=line)
    if asker == "project":
        _seen.add((what, name))


def _note_path(what: str, path: Any) -> None:
    if isinstance(path, (str, bytes, os.PathLike)):
        name = _normpath(os.path.join(_getcwd(), os.fsdecode(path)))
        is_ours = name.startswith(_INSTALLED) or "-packages" in name or "__pycache__" in name
        if not is_ours and (what == "listing" or not _access(name, os.F_OK)):
            _note(what, name)


def _on_socket(connection: Any, address: Any) -> None:
    if isinstance(address, tuple):
        _note("connect", f"{address[0]}:{address[1]}")
    else:
        _note("connect", os.fsdecode(address))
        _note_path("path", address)


_AUDITED: dict[str, Any] = {
    "open": lambda path, *_: _note_path("path", path),
    "sqlite3.connect": lambda path: _note_path("path", path),
    "os.listdir": lambda path: _note_path("listing", path or "."),
    "os.scandir": lambda path: _note_path("listing", path or "."),
    "socket.connect": _on_socket,
    "socket.sendto": _on_socket,
    "socket.getaddrinfo": lambda host, port, *_: _on_socket(None, (host, port)) if port else None,
    "socket.bind": lambda _, address: _note("bind", str(address)),
    "subprocess.Popen": lambda program, *_: _note("program", os.fsdecode(program)),
    "os.posix_spawn": lambda program, *_: _note("program", os.fsdecode(program)),
    "os.system": lambda _: _note("program", "sh"),
}


def _audit(event: str, arguments: Any) -> None:
    if event in _AUDITED:
        try:  # noqa: SIM105  Tests mock `os`, and watching them must never make one fail.
            _AUDITED[event](*arguments)
        except Exception:
            pass


class _Stat:
    """`os.stat`, on which `exists` and `is_file` rest. It raises no audit event."""

    __name__ = "stat"

    def __call__(self, path: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        try:
            return _stat(path, **options)
        except FileNotFoundError:
            if options.get("dir_fd") is None:
                _audit("open", (path,))
            raise


def _variable(environ: Any, name: Any) -> Any:
    __tracebackhide__ = True
    try:
        return _get_variable(environ, name)
    except KeyError:
        _note("variable", os.fsdecode(name))
        raise


def _variables(environ: Any) -> Any:
    _note("all-variables", "")
    return _list_variables(environ)


class _LastFinder:
    """It is asked for a module only after the usual finders have failed."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        for folder in list(path or sys.path):
            if isinstance(folder, str) and (folder + os.sep).startswith(_ROOT):
                _note("module", os.path.join(folder, name.rpartition(".")[2]))


def test_started(test: str) -> None:
    global _test
    _test = test
    _seen.clear()


@atexit.register  # also when the runner stops early, as Django's does without its database
def finished() -> None:
    for name in _DRIVERS:
        if name in sys.modules:
            emit("access", what="driver", name=name, by="library", test="", file="", line=0)


os.stat = _Stat()
for _supported in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
    if _stat in _supported:
        _supported.add(os.stat)
_Environ.__getitem__, _Environ.__iter__ = _variable, _variables
sys.meta_path.append(_LastFinder)
sys.addaudithook(_audit)
emit("watching", what="accesses")
