"""Ready `[[tests.services]]` entries, for the servers that a suite uses and this machine has."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from reviewer.project import Project

_POSTGRES = """\
[[tests.services]]
name = "postgres"
command = '''
[ "$(id -u)" != 0 ] || not_root="unshare --user"  # PostgreSQL refuses to run as root
$not_root "BIN/initdb" -D {dir}/data -U postgres -A trust -E UTF8 --no-sync &&
exec $not_root "BIN/postgres" -D {dir}/data -p {port} -h 127.0.0.1 -k "" -F
'''
ready = ["BIN/pg_isready", "-h", "127.0.0.1", "-p", "{port}", "-U", "postgres"]
"""
_REDIS = """\
[[tests.services]]
name = "redis"
command = ["BIN/redis-server", "--port", "{port}", "--bind", "127.0.0.1", "--dir", "{dir}"]
"""
_ADDRESSES = {
    "postgres": "postgresql://postgres@127.0.0.1:{port}/postgres",
    "redis": "redis://127.0.0.1:{port}/0",
}
_USUAL = {"postgres": ["DATABASE_URL", "PGHOST", "PGPORT", "PGUSER"], "redis": ["REDIS_URL"]}
_NAMES = {"postgres": r"(?:TEST_)?(?:DATABASE|DB|POSTGRES(?:QL)?)_", "redis": r"(?:TEST_)?REDIS_"}
_VALUES = {"HOST": "127.0.0.1", "SERVER": "127.0.0.1", "PORT": "{port}"}
_POSTGRES_VALUES = dict.fromkeys(("USER", "USERNAME", "PASSWORD", "NAME", "DB"), "postgres")


def service_entries(project: Project, used: Iterable[str]) -> Iterator[str]:
    if project.policy.tests.services:
        return
    for name, entry, program in (
        ("postgres", _POSTGRES, "initdb"),
        ("redis", _REDIS, "redis-server"),
    ):
        if name in used and (folder := _folder_of(program)):
            lines = (
                f"env.{key} = {json.dumps(value)}\n" for key, value in _variables(project, name)
            )
            mount = f"# Add {json.dumps(str(folder.parent))} to sandbox.mounts too.\n"
            text = entry.replace("BIN", str(folder)) + "".join(lines)
            yield text if project.executor.shows(folder) else mount + text


def _folder_of(program: str) -> Path | None:
    """Debian keeps PostgreSQL's programs off the `PATH`."""
    found = shutil.which(program) or max(
        Path("/usr/lib/postgresql").glob(f"*/bin/{program}"), default=""
    )
    return Path(found).resolve().parent if found else None


def _variables(project: Project, service: str) -> Iterator[tuple[str, str]]:
    """The usual variables, and those like them that the project's code names."""
    head, prefix = project.change.head, _NAMES[service]
    paths = filter(project.is_code, head.containing("DATABASE_|DB_|POSTGRES|REDIS_", regex=True))
    named = {
        name for path in paths for name in re.findall(rf"\b{prefix}[A-Z]+\b", head.text(path) or "")
    }
    values = {**_VALUES, "URL": _ADDRESSES[service]}
    values |= _POSTGRES_VALUES if service == "postgres" else {}
    for name in dict.fromkeys([*_USUAL[service], *sorted(named)]):
        if value := values.get(name.rpartition("_")[2].removeprefix("PG")):
            yield name, value
