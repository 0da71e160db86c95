"""Where a project's packages come from, by the base's files and the user's settings.

The public index can have a stranger's package under a private package's name. So packages are
installed only if these settings name one remote index between them.
"""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name
from platformdirs import site_config_path, user_config_path

from reviewer.change import Change, Snapshot
from reviewer.change.settings import Table, items, load, parse, table, value
from reviewer.errors import StepError
from reviewer.languages.python.dependencies.declared import read_dependencies
from reviewer.languages.python.dependencies.requirements import CONDA
from reviewer.languages.python.environment.interpreter import Interpreter
from reviewer.languages.python.file_names import CONDA_FILES, PYTHON_LOCK
from reviewer.util.paths import folder_of, join, upwards
from reviewer.util.text import decode, some

PYPI = "https://pypi.org/simple"
_OPTIONS = {
    **dict.fromkeys(("i", "index-url", "default-index", "pypi-mirror", "pypi-url"), "default"),
    **dict.fromkeys(("extra-index-url", "index"), "extra"),
    **dict.fromkeys(("f", "find-links"), "links"),
    "pypi-mirror-url": "default",
    "no-index": "none",
}
_FLAG = re.compile(r"^\s*--?((?:extra-)?index-url|find-links|no-index|i|f)[ =]*(\S*)", re.MULTILINE)
_VARIABLE = re.compile(r"(?:PIP|UV|PDM|PIPENV|POETRY)_(\w+)")
_MENTION = (
    "index[-_]url|INDEX_URL|default-index|UV_(DEFAULT_)?INDEX|find-links|FIND_LINKS|PYPI_(URL|MIRROR)"
    "|pip3? install.* -[if] "
)
_SETTINGS_FILES = ("uv.toml", "pyproject.toml", "pdm.toml", "pip.conf")


class Setting(NamedTuple):
    kind: str
    """A `default` index replaces PyPI, and an `extra` one joins it. Also `links` and `none`."""
    address: str
    origin: str
    name: str = ""

    @property
    def is_remote(self) -> bool:
        return "://" in self.address and not self.address.startswith("file:")


@dataclass(frozen=True)
class Sources:
    index: Setting | None
    """None if no index may be asked."""
    others: list[Setting]
    """Local indexes and folders of wheels. A relative address is in the base's tree."""
    elsewhere: set[str]
    """The packages that come from git, a file or conda, and not from these."""


def is_index_variable(name: str) -> bool:
    return _option(name) in _OPTIONS


def find_sources(change: Change, folder: str, python: Interpreter) -> Sources:
    """Raises `StepError` if the settings do not say which index has a package."""
    own = list(_project_settings(change.base, folder))
    if added := set(_project_settings(change.head, folder)) - set(own):
        raise StepError(f"the change names another package index in {min(added).origin}")
    read = {*read_dependencies(change.base, folder).files, *(setting.origin for setting in own)}
    if unread := _unread_mentions(change.base, read, own):
        raise StepError(f"{unread[0]} may name a package index, in a form that Demur cannot read")
    settings = [*own, *_user_settings(change, folder, python)]
    if any(setting.kind == "none" for setting in settings):
        settings = [setting for setting in settings if setting.kind in ("links", "none")]
    elif all(setting.kind != "default" for setting in settings):
        settings.append(Setting("default", PYPI, "PyPI"))
    remote = {s.address.rstrip("/"): s for s in reversed(settings) if s.is_remote}
    if len(remote) > 1:
        origins = some(sorted({setting.origin for setting in remote.values()}))
        raise StepError(f"it is not known which of several package indexes to ask ({origins})")
    unique = list({s.address.rstrip("/"): s for s in reversed(settings) if s.address}.values())
    index = next((setting for setting in unique if setting.kind == "default"), None)
    others = [setting for setting in unique if setting != index]
    return Sources(index, others, _elsewhere(change.base, folder, {s.name for s in own}))


def _unread_mentions(base: Snapshot, read: set[str], known: list[Setting]) -> list[str]:
    """Files such as a Dockerfile or a workflow, with a line that chooses an unknown index."""
    addresses = [PYPI, *(setting.address.rstrip("/") for setting in known if setting.address)]
    return [
        path
        for path in base.containing(_MENTION, regex=True)
        if path not in read or path.endswith(("pyproject.toml", "setup.cfg", "setup.py"))
        for line in base.lines(path)
        if re.search(_MENTION, line) and not any(address in line for address in addresses)
    ]


def _project_settings(side: Snapshot, folder: str) -> Iterator[Setting]:
    nearby = (join(above, name) for above in upwards(folder) for name in _SETTINGS_FILES)
    paths = [*read_dependencies(side, folder).files, *nearby]
    for path in dict.fromkeys(path for path in paths if path in side):
        for setting in _in_file(path, side.text(path) or ""):
            is_relative = setting.address and not re.match(r"[/$]|\w+:", setting.address)
            inside = join(folder_of(path), setting.address)
            yield setting._replace(address=inside) if is_relative else setting


def _user_settings(change: Change, folder: str, python: Interpreter) -> Iterator[Setting]:
    """Within one tool, a later place overrides an earlier one."""
    folders = [Path(f) for f in os.getenv("XDG_CONFIG_DIRS", "/etc/xdg").split(os.pathsep) if f]
    folders += [site_config_path(), Path("/etc"), Path.home() / ".config", user_config_path()]
    pip = [Path("/etc/pip.conf"), Path.home() / ".pip/pip.conf"]
    pip += [*(f / "pip/pip.conf" for f in folders), python.prefixes[0] / "pip.conf"]
    files = {
        "PIP": [] if os.getenv("PIP_CONFIG_FILE") == os.devnull else pip,
        "UV": [] if os.getenv("UV_NO_CONFIG") else [f / "uv/uv.toml" for f in folders],
        "PDM": [f / "pdm/config.toml" for f in folders],
        "PIPENV": [],
        "POETRY": [],
    }
    for tool, usual in files.items():
        places = [*usual, *map(Path, filter(None, [os.getenv(f"{tool}_CONFIG_FILE")]))]
        layers = [list(_on_disk(file, tool)) for file in places]
        variables = {_option(n): v for n, v in os.environ.items() if n.startswith(f"{tool}_")}
        layers.append(list(_in_options(variables, f"{tool}_* variables")))
        defaults = [setting for layer in layers for setting in layer if setting.kind == "default"]
        yield from defaults[-1:]
        yield from (setting for layer in layers for setting in layer if setting.kind != "default")
    for path in (join(above, name) for above in upwards(folder) for name in _SETTINGS_FILES):
        if path not in change.head.entries:  # git ignores it
            yield from _on_disk(change.store.root / path, "")


def _option(variable: str) -> str:
    """`index-url` for `PIP_INDEX_URL`."""
    found = _VARIABLE.fullmatch(variable)
    return found[1].lower().replace("_", "-") if found else ""


def _on_disk(file: Path, tool: str) -> Iterator[Setting]:
    name = {"PIP": "pip.conf", "UV": "uv.toml", "PDM": "pdm.toml"}.get(tool, file.name)
    with suppress(FileNotFoundError, NotADirectoryError):
        for setting in _in_file(name, decode(file.read_bytes())):
            is_path = setting.address and not re.match(r"\$|\w+:", setting.address)
            address = str(file.parent / setting.address) if is_path else setting.address
            yield setting._replace(address=address, origin=str(file))


def _in_file(path: str, text: str) -> Iterator[Setting]:
    name = posixpath.basename(path)
    if name in CONDA_FILES:
        text = re.sub(r"^\s*- ", "", text, flags=re.MULTILINE)
    if not name.endswith((".toml", ".lock", ".conf", "Pipfile")):
        for flag, address in _FLAG.findall(text.replace("\\\n", " ").replace("\0", "")):
            yield Setting(_OPTIONS[flag], "" if flag == "no-index" else address, path)
    elif (data := parse(name, text)) is None:
        raise StepError(f"{path} may name a package index, and does not parse")
    elif PYTHON_LOCK.fullmatch(name):
        addresses = {_locked_index(package) for package in _locked(data)}
        addresses |= {value(source, "url") for source in items(data, "_meta", "sources")}
        if name == "poetry.lock" and any("source" not in p for p in _locked(data)):
            addresses.add(PYPI)
        yield from (Setting("default", a, path) for a in addresses if isinstance(a, str))
    else:
        uv = data if name == "uv.toml" else table(data, "tool", "uv")
        for options in (uv, table(uv, "pip"), table(data, "global"), table(data, "install")):
            yield from _in_options(options, path)
        listed = [*items(data, "source"), *items(data, "tool", "pdm", "source")]
        listed += [{**table(data, "pypi"), "name": "pypi"}] * bool(value(data, "pypi", "url"))
        listed += [index for index in table(data, "pypi").values() if isinstance(index, dict)]
        for index in listed:
            # A Pipfile's sources are the only ones. PDM's join PyPI, unless one takes its name.
            yield _named(index, path, name == "Pipfile" or value(index, "name") == "pypi")
        for index in items(data, "tool", "poetry", "source"):
            joins = value(index, "priority") in ("supplemental", "explicit", "secondary")
            yield _named(index, path, not (joins or value(index, "secondary")))


def _in_options(options: Table, origin: str) -> Iterator[Setting]:
    """The options that pip and uv share, from a settings file or from variables."""
    for key, given in options.items():
        kind = _OPTIONS.get(key.replace("_", "-"))
        if kind == "none" and str(given).lower() in ("1", "true", "yes", "on"):
            yield Setting(kind, "", origin)
        elif kind and kind != "none":
            for entry in given if isinstance(given, list) else str(given).split():
                if isinstance(entry, dict):
                    yield _named(entry, origin, bool(entry.get("default")))
                else:
                    *name, address = re.split(r"^([\w-]+)=", str(entry))  # uv takes NAME=URL
                    yield Setting(kind, address, origin, "".join(name))


def _named(index: object, origin: str, is_default: bool) -> Setting:
    address, name = str(value(index, "url") or PYPI), str(value(index, "name") or "")
    return Setting("default" if is_default else "extra", address, origin, name)


def _locked(lock: Table) -> list[Table]:
    packages = [*items(lock, "package"), *items(lock, "packages")]
    return [package for package in packages if isinstance(package, dict)]


def _locked_index(package: Table) -> object:
    source = table(package, "source")
    poetry = source.get("url") if source.get("type") == "legacy" else None
    return source.get("registry") or poetry or package.get("index")


def _elsewhere(base: Snapshot, folder: str, index_names: set[str]) -> set[str]:
    dependencies = read_dependencies(base, folder)
    names: set[str] = {
        item.name
        for item in dependencies.declared
        if item.group == CONDA or not (item.is_from_index or item.source in index_names - {""})
    }
    direct = {"source", "git", "url", "path", "vcs", "archive", "directory"}
    for lock in set(dependencies.lock_of.values()):
        for package in _locked(load(base, lock)):
            if package.keys() & direct and not _locked_index(package):
                names.add(canonicalize_name(str(package.get("name"))))
    return names
