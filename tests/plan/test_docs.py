import json
import os
import re
import subprocess
from pathlib import Path

from support.repo import REVIEW

PAGE = (Path(__file__).parents[2] / "docs/plans.md").read_text()


def test_the_documented_hook_holds_a_plan_back_once_with_its_critique(scene, tmp_path):
    script = re.search(r"```sh\n(# \.claude/critique\.sh\n.*?)```", PAGE, re.DOTALL)[1]
    event = json.dumps({"session_id": "one", "tool_input": {"plan": scene.example}})
    path = f"{Path(REVIEW).parent}:{os.environ['PATH']}"
    first, second = (
        subprocess.run(
            ["sh", "-c", script],
            input=event,
            cwd=scene.repo.path,
            env={**os.environ, "PATH": path, "TMPDIR": str(tmp_path)},
            capture_output=True,
            text=True,
            check=False,
        )
        for _ in range(2)
    )
    assert first.returncode == 2 and scene.reason()["objection"] in first.stderr
    assert (second.returncode, second.stderr) == (0, "")
