"""Print what an interpreter has installed. Run with -S -E, so that no project code runs."""

from __future__ import annotations

import glob
import json
import os
import site
import sys
from urllib.parse import unquote, urlparse


def local_installs(folders: list[str]) -> tuple[list[str], list[str]]:
    """The folders of editable installs, and the packages that were copied from a local folder."""
    editable, copied = [], []
    for folder in folders:
        for record in glob.glob(os.path.join(glob.escape(folder), "*", "direct_url.json")):
            with open(record, encoding="utf-8") as file:
                origin = json.load(file)
            url = urlparse(origin.get("url", ""))
            if origin.get("dir_info", {}).get("editable"):
                editable.append(unquote(url.path))
            elif url.scheme == "file":
                with open(os.path.join(os.path.dirname(record), "RECORD"), "rb") as file:
                    copied += [os.fsdecode(line).split("/")[0].split(".")[0] for line in file]
    return editable, sorted(set(copied))


def main() -> None:
    del sys.path[0]
    # An editable install can put the checkout's own sitecustomize.py within reach.
    site.execsitecustomize = site.execusercustomize = lambda: None
    site.main()
    folders = [folder for folder in sys.path if os.path.isdir(folder)]
    editable, copied = local_installs(folders)
    description = {
        "version": list(sys.version_info[:3]),
        "prefixes": [sys.prefix, sys.base_prefix, sys.base_exec_prefix],
        "executable": sys.executable,
        "path": folders,
        "editable": editable,
        "copied": copied,
        "user_base": site.getuserbase() if site.ENABLE_USER_SITE else None,
    }
    print("\n" + json.dumps(description))


if __name__ == "__main__":
    main()
