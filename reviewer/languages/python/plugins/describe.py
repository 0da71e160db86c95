"""Print what an interpreter has installed: describe.py CHECKOUT

Run it with -S -E, so that it can keep the checkout's code from running at start-up.
"""

from __future__ import annotations

import json
import os
import site
import sys


def local_installs(folders: list[str]) -> tuple[list[str], list[str]]:
    """The folders of editable installs, and the packages that were copied from a local folder."""
    editable, copied = [], []
    for folder in folders:
        names = os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
        records = (f"{folder}/{name}/direct_url.json" for name in names if name.endswith("-info"))
        for record in filter(os.path.isfile, records):
            from urllib.parse import unquote, urlparse  # slow to import

            with open(record, encoding="utf-8") as file:
                origin = json.load(file)
            url = urlparse(origin.get("url", ""))
            if origin.get("dir_info", {}).get("editable"):
                editable.append(unquote(url.path))
            elif url.scheme == "file":
                with open(os.path.join(os.path.dirname(record), "RECORD"), "rb") as file:
                    copied += [os.fsdecode(line).split("/")[0].split(".")[0] for line in file]
    return editable, sorted(set(copied))


def forbid_reading(checkout: str) -> None:
    """A `.pth` file can import any module, including one of an editable install."""

    def refuse(event: str, arguments: tuple[object, ...]) -> None:
        # The "import" event names a file when it loads an extension module.
        file = arguments[0] if event == "open" else arguments[1] if event == "import" else None
        if not isinstance(file, str):
            return
        path = os.path.realpath(file)
        if not path.startswith(checkout + os.sep):
            return
        installed = tuple(
            os.path.join(os.path.realpath(prefix), name)
            for prefix in (sys.prefix, sys.base_prefix, site.USER_BASE or sys.prefix)
            for name in ("lib/python", "lib64/python", "lib/pypy")
        )
        is_settings = os.path.basename(path) == "pyvenv.cfg"
        if not (is_settings or path.startswith(installed)):
            raise ImportError(f"{file} is under review")

    sys.addaudithook(refuse)


def main() -> None:
    del sys.path[0]
    forbid_reading(os.path.realpath(sys.argv[1]))
    # An editable install can put the checkout's own sitecustomize.py within reach.
    site.execsitecustomize = site.execusercustomize = lambda: None
    site.main()
    folders = [folder for folder in sys.path if os.path.exists(folder)]
    editable, copied = local_installs(folders)
    description = {
        "version": list(sys.version_info[:3]),
        "prefixes": [sys.prefix, sys.base_prefix, sys.base_exec_prefix],
        "executable": sys.executable,
        "path": folders,
        "editable": editable,
        "copied": copied,
        "standard_modules": sorted(getattr(sys, "stdlib_module_names", ())),
        "user_base": site.getuserbase() if site.ENABLE_USER_SITE else None,
    }
    print("\n" + json.dumps(description))


if __name__ == "__main__":
    main()
