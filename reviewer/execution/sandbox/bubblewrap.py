"""bubblewrap: own namespaces, no capabilities, and only the mounts that are listed."""

import shutil
from pathlib import Path

from reviewer.execution.sandbox.confinement import SYSTEM, Confinement, is_system

APPARMOR_REMEDY = (
    "sudo apt install bubblewrap apparmor-profiles && sudo cp"
    " /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo"
    " apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
)


class Bubblewrap:
    name, has_namespaces = "bubblewrap", True

    def __init__(self) -> None:
        if not (executable := shutil.which("bwrap")):
            raise FileNotFoundError("not installed")
        self._executable = executable

    def wrap(self, confinement: Confinement) -> list[str]:
        """The tree covers the checkout, so an editable install of any kind imports the tree."""
        mounts = {Path(folder): ("--bind", confinement.tmp) for folder in ("/tmp", "/var/tmp")}
        for path in (path for path in confinement.shown if not is_system(path)):
            mounts.setdefault(path, ("--ro-bind-try", path))
        mounts |= {path: ("--bind", path) for path in confinement.writable}
        mounts |= {path: ("--ro-bind", copy) for path, copy in confinement.replaced.items()}
        mounts[confinement.checkout] = ("--bind", confinement.tree)
        words = [self._executable, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        words += ["--share-net"] if confinement.network else []
        words += ["--proc", "/proc", "--dev", "/dev"]
        words += [word for path in SYSTEM for word in ("--ro-bind-try", path, path)]
        # Sorted, so that a folder is mounted before what lies inside it.
        for target, (how, source) in sorted(mounts.items()):
            outer = next((parent for parent in target.parents if parent in mounts), None)
            if not (outer and how == mounts[outer][0] == "--ro-bind-try"):
                words += [how, str(source), str(target)]
        return [*words, "--remount-ro", "/", "--chdir", str(confinement.cwd)]
