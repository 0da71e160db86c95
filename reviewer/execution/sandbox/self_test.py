"""Trying a back end before it is trusted."""

import select
import socket
import subprocess
import tempfile
from pathlib import Path

from reviewer.execution.helpers import HELPER_PATHS, helper, helper_variables
from reviewer.execution.sandbox.confinement import BackEnd, Confinement
from reviewer.util.text import decode, squeeze, trim


def flaw_of(back_end: BackEnd) -> str:
    """Empty if Python starts, and cannot read, write or connect to what lies outside."""
    with (
        tempfile.TemporaryDirectory(prefix="demur-probe-") as name,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        folder = Path(name).resolve()
        tree, tmp, checkout, outside = folders = [folder / n for n in ("t", "tmp", "c", "o")]
        for each in folders:
            each.mkdir()
        (outside / "planted").write_text("planted")
        cwd = checkout if back_end.has_namespaces else tree
        words = back_end.wrap(Confinement(tree, checkout, cwd, tmp, HELPER_PATHS))
        words += helper("try_to_leave", str(outside), str(listener.getsockname()[1]))
        done = subprocess.run(
            words, cwd=tree, env=helper_variables(), capture_output=True, timeout=20, check=False
        )
        flaws = {
            trim(squeeze(decode(done.stderr)), 300) or "Python did not start": b"ran"
            not in done.stdout,
            "a file outside could be read": b"planted" in done.stdout,
            "a file outside could be written": (outside / "written").exists(),
            "the network could be reached": bool(select.select([listener], [], [], 0)[0]),
        }
    return next((flaw for flaw, is_there in flaws.items() if is_there), "")
