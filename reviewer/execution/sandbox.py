"""bubblewrap: own namespaces, no capabilities, and only the mounts that are listed here."""

import shutil
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from reviewer.util.text import decode, squeeze

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys/devices/system")
# Not all of /etc, which can hold credentials.
_ETC = (
    *("alternatives", "ca-certificates", "crypto-policies", "fonts", "gai.conf", "group", "hosts"),
    *("ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "mime.types", "nsswitch.conf"),
    *("os-release", "passwd", "pki/ca-trust", "pki/tls/cert.pem", "pki/tls/certs", "protocols"),
    *("resolv.conf", "services", "ssl/cert.pem", "ssl/certs", "ssl/openssl.cnf", "timezone"),
)
_ALWAYS_SHOWN = (*(f"{f}/" for f in (*_SYSTEM, "/proc", "/dev")), *(f"/etc/{n}/" for n in _ETC))
_ISOLATION = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")


@dataclass(frozen=True)
class Sandbox:
    executable: str | None
    why_not: str = ""

    def __bool__(self) -> bool:
        return self.executable is not None

    @classmethod
    def find(cls) -> "Sandbox":
        """Try it, because an installed bubblewrap may still be refused its namespaces."""
        if not (executable := shutil.which("bwrap")):
            return cls(None, "bubblewrap is not installed")
        command = [executable, *_ISOLATION, *_system(), "/bin/sh", "-c", ":"]
        try:
            done = subprocess.run(command, capture_output=True, timeout=20, env={}, check=False)
        except (OSError, subprocess.TimeoutExpired) as error:
            return cls(None, f"bubblewrap does not work here ({error})")
        if done.returncode:
            return cls(None, f"bubblewrap does not work here ({squeeze(decode(done.stderr))})")
        return cls(executable)

    def wrap(
        self,
        *,
        tree: Path,
        checkout: Path,
        cwd: Path,
        tmp: Path,
        readable: Iterable[Path],
        replaced: Mapping[Path, Path],
        writable: Iterable[Path],
        network: bool,
    ) -> list[str]:
        """The words that go before a command.

        The tree is bound over the checkout's path, so that an editable install of any kind
        imports the tree. Each file in `replaced` is covered by another.
        """
        assert self.executable is not None
        mounts = {Path(folder): ("--bind", tmp) for folder in ("/tmp", "/var/tmp")}
        for path in readable:
            # A folder that holds the home folder would expose every token file in it.
            if not Path.home().is_relative_to(path) and not is_system(path):
                mounts.setdefault(path, ("--ro-bind-try", path))
        mounts |= {path: ("--bind", path) for path in writable}
        mounts |= {path: ("--ro-bind", copy) for path, copy in replaced.items()}
        mounts[checkout] = ("--bind", tree)
        words = [self.executable, *_ISOLATION, *(["--share-net"] if network else []), *_system()]
        # Sorted, so that a folder is mounted before what lies inside it.
        for target, (how, source) in sorted(mounts.items()):
            outer = next((parent for parent in target.parents if parent in mounts), None)
            if not (outer and how == mounts[outer][0] == "--ro-bind-try"):
                words += [how, str(source), str(target)]
        return [*words, "--remount-ro", "/", "--chdir", str(cwd)]


def is_system(path: Path) -> bool:
    """Whether every sandbox shows this path."""
    return f"{path}/".startswith(_ALWAYS_SHOWN)


def _system() -> list[str]:
    words = ["--proc", "/proc", "--dev", "/dev"]
    for path in (*_SYSTEM, *(f"/etc/{name}" for name in _ETC)):
        words += ["--ro-bind-try", path, path]
    return words
