import json
import sys
from pathlib import Path

import pytest

from reviewer.hooks.agents import AGENTS
from reviewer.hooks.install import with_hooks


def commands(value):
    if isinstance(value, dict):
        return [value["command"]] if "command" in value else commands(list(value.values()))
    return [found for item in value for found in commands(item)] if isinstance(value, list) else []


@pytest.mark.parametrize(
    ("name", "file", "stop", "timeout"),
    [
        ("claude-code", ".claude/settings.json", "Stop", 3600),
        ("codex", ".codex/hooks.json", "Stop", 3600),
        ("gemini", ".gemini/settings.json", "AfterAgent", 3_600_000),
        ("cursor", ".cursor/hooks.json", "stop", 3600),
        ("copilot", ".github/hooks/demur.json", "agentStop", 3600),
    ],
)
def test_init_writes_one_file_and_can_be_run_twice(repo, name, file, stop, timeout):
    assert repo.run("init", "--agent", name).exit_code == 0
    assert repo.git("ls-files", "--others") == file
    text = (repo.path / file).read_text()
    (entry,) = json.loads(text)["hooks"][stop]
    (hook,) = entry.get("hooks", [entry])
    command = hook.get("command") or hook["bash"]
    assert command.endswith(f"review hook {name}" + " || exit 1" * (name == "gemini"))
    assert (hook.get("timeout") or hook["timeoutSec"]) == timeout
    assert repo.run("init", "--agent", name).stdout.startswith("kept")
    assert (repo.path / file).read_text() == text


def test_init_keeps_other_settings_other_hooks_and_options_that_the_user_added(repo):
    theirs = {"hooks": [{"type": "command", "command": "say Fertig"}]}
    edited = {
        "hooks": [{"type": "command", "command": '"$BIN/review" hook --no-model claude-code'}]
    }
    before = {"env": {"A": "é"}, "hooks": {"Stop": [theirs], "UserPromptSubmit": [edited]}}
    saved = "\ufeff" + json.dumps(before, indent=4).replace("\n", "\r\n")
    repo.write({".claude/settings.json": saved.encode()}).run("init", "--agent", "claude-code")
    after = json.loads((repo.path / ".claude/settings.json").read_text())
    assert after["env"] == before["env"]
    assert after["hooks"]["UserPromptSubmit"] == [edited]
    assert after["hooks"]["Stop"][0] == theirs
    assert len(commands(after)) == 4


@pytest.mark.parametrize("text", ["{ // comment\n}", "[]", '{"hooks": {"Stop": {}}}'])
def test_settings_that_cannot_be_merged_are_left_alone(repo, text):
    result = repo.write({".claude/settings.json": text}).run("init", "--agent", "claude-code")
    assert (result.exit_code, (repo.path / ".claude/settings.json").read_text()) == (2, text)
    assert "settings.json" in result.stderr


def test_init_asks_for_a_second_opinion_where_there_is_a_program(repo, monkeypatch):
    def install(*options):
        said = repo.run("init", "--agent", "claude-code", *options).stdout
        (command,) = set(commands(json.loads((repo.path / ".claude/settings.json").read_text())))
        return said, command.partition("claude-code")[2].split()

    assert install()[1] == []
    monkeypatch.setenv("DEMUR_CLAUDE_CODE", "/bin/false")
    said, options = install()
    assert ("spends your plan" in said, options) == (True, ["--second-opinion"])
    assert install("--no-model", "--python", sys.executable)[1] == [
        "--no-model",
        "--python",
        sys.executable,
    ]
    assert install()[0].startswith("kept")


def test_the_plugin_has_the_same_hooks():
    file = Path(__file__).parents[2] / "plugin/hooks/hooks.json"
    assert json.loads(file.read_text()) == with_hooks(
        AGENTS["claude-code"], {}, options=["--second-opinion"]
    )
