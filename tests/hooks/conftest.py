import json
from dataclasses import dataclass

import pytest
from click.testing import CliRunner

from reviewer.cli import main

EVENTS = {
    "claude-code": ("UserPromptSubmit", "Stop"),
    "codex": ("UserPromptSubmit", "Stop"),
    "gemini": ("BeforeAgent", "AfterAgent"),
    "cursor": ("beforeSubmitPrompt", "stop"),
    "copilot": ("userPromptSubmitted", "agentStop"),
}


@dataclass
class Reply:
    json: dict
    stderr: str

    @property
    def to_agent(self):
        denial = self.json.get("hookSpecificOutput", {}).get("permissionDecisionReason")
        return denial or self.json.get("reason") or self.json.get("followup_message", "")

    @property
    def to_person(self):
        return self.json.get("systemMessage", "")


class FakeAgent:
    """Sends events in the shape that each agent documents."""

    def __init__(self, repo):
        self.repo, self.name, self.options = repo, "claude-code", []

    def send(self, event, **fields):
        folder = str(self.repo.path)
        common = {"session_id": "s1", "cwd": folder, "transcript_path": None}
        if self.name == "cursor":
            common = {"conversation_id": "s1", "generation_id": "g", "workspace_roots": [folder]}
        if self.name == "copilot":
            ending = {"stopReason": "end_turn"} if event == "agentStop" else {}
            return self.send_raw(json.dumps({"sessionId": "s1", "cwd": folder, **ending, **fields}))
        return self.send_raw(json.dumps({"hook_event_name": event, **common, **fields}))

    def send_raw(self, stdin):
        command = ["hook", self.name, *self.options]
        result = CliRunner().invoke(main, command, input=stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return Reply(json.loads(result.stdout or "{}"), result.stderr)

    def prompt(self, text="Make the tests pass.", **fields):
        return self.send(EVENTS[self.name][0], prompt=text, **fields)

    def stop(self, **fields):
        return self.send(EVENTS[self.name][1], **fields)


@pytest.fixture
def agent(repo):
    return FakeAgent(repo)
