"""Seatbelt, on macOS. The profile has never been run, so only the self-test vouches for it."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from reviewer.execution.sandbox.confinement import SYSTEM, Confinement

_SYSTEM = (
    *("/System/Library", "/System/Cryptexes", "/Library/Apple", "/Library/Frameworks"),
    *("/Library/Developer/CommandLineTools", "/private/var/db/timezone", "/private/var/select"),
    *("/opt/homebrew/Cellar", "/opt/homebrew/opt", "/opt/homebrew/lib"),
)
_ALWAYS = """\
(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.")
  (sysctl-name-prefix "kern.os") (sysctl-name "kern.hostname" "kern.version" "kern.argmax"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem ipc-posix-shm ipc-sysv-shm ipc-sysv-sem)
(allow file-read-metadata)
(allow file-read* (literal "/" "/dev/random" "/dev/urandom" "/dev/zero") (subpath "/dev/fd"))
(allow file-read* file-write-data (literal "/dev/null"))"""
_NETWORK = """\
(allow network* system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration"
  "com.apple.SystemConfiguration.configd" "com.apple.trustd.agent"))"""


class Seatbelt:
    name, has_namespaces = "Seatbelt", False

    def __init__(self) -> None:
        if not (executable := shutil.which("sandbox-exec")):
            raise FileNotFoundError("not installed")
        self._executable = executable

    def wrap(self, confinement: Confinement) -> list[str]:
        readable = confinement.readable_in_place([*SYSTEM, *_SYSTEM])
        rules = [
            _ALWAYS,
            f"(allow file-read* file-map-executable {_subpaths(readable)})",
            f"(allow file* {_subpaths(confinement.writable_in_place())})",
            *([_NETWORK] if confinement.network else []),
        ]
        for port in confinement.ports:
            rules.append(f'(allow network-bind network-inbound (local ip "localhost:{port}"))')
            rules.append(f'(allow network-outbound (remote ip "localhost:{port}"))')
        return [self._executable, "-p", "\n".join(rules)]


def _subpaths(paths: Iterable[Path]) -> str:
    return " ".join(f"(subpath {json.dumps(str(path), ensure_ascii=False)})" for path in paths)
