"""Each coding agent's hook protocol, translated to and from one `Event` and one `Answer`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, Field, model_validator

Json = dict[str, Any]
Kind = Literal["prompt", "stop", "plan"]


class Event(BaseModel):
    """The fields that we use. The agents' names for them differ, but do not clash."""

    name: str = Field(validation_alias="hook_event_name")
    session: str = Field(
        "", validation_alias=AliasChoices("session_id", "conversation_id", "sessionId")
    )
    cwd: Path | None = None
    workspace_roots: tuple[Path, ...] = ()
    model: str | None = None
    prompt: str | None = None
    last_message: str | None = Field(
        None, validation_alias=AliasChoices("last_assistant_message", "prompt_response")
    )
    status: str = "completed"
    """Cursor also sends `stop` when the person aborts the turn, or the agent fails."""
    tool_name: str = ""
    tool_input: Json = {}
    cursor_version: object = None
    timestamp: object = None
    turn_id: object = None
    """These three show that an event came from Cursor, Copilot or Codex, and not Claude Code."""

    @model_validator(mode="before")
    @classmethod
    def _name_copilots_event(cls, fields: object) -> object:
        """Copilot's own events do not say which they are."""
        if not isinstance(fields, dict) or "sessionId" not in fields:
            return fields
        name = "agentStop" if "stopReason" in fields else "userPromptSubmitted"
        return {"hook_event_name": name, **fields}

    @property
    def folders(self) -> tuple[Path, ...]:
        return self.workspace_roots or (self.cwd or Path(),)


@dataclass(frozen=True)
class Answer:
    """An empty one lets the agent go on as it would without the hook. Nothing approves."""

    to_person: str = ""
    to_agent: str = ""
    """Sends the agent back to work, with this text."""

    def about(self, place: str) -> "Answer":
        return Answer(*(text and f"{text}\n({place})" for text in (self.to_person, self.to_agent)))

    @staticmethod
    def joined(answers: Sequence["Answer"]) -> "Answer":
        return Answer(
            "\n\n".join(answer.to_person for answer in answers if answer.to_person),
            "\n\n".join(answer.to_agent for answer in answers if answer.to_agent),
        )


@dataclass(frozen=True)
class Agent:
    """The protocol of Claude Code and Codex. The subclasses hold the others' differences."""

    name: str
    author: str
    """The author of the change, when the event names no model."""
    settings_file: str
    events: dict[str, Kind]
    plan_tool: str = ""
    after_install: str = ""
    provider: str = ""
    """The provider that runs this agent's own program as a reviewer."""

    def kind_of(self, event: Event) -> Kind | None:
        return self.events.get(event.name)

    def reply(self, kind: Kind | None, answer: Answer) -> Json:
        message = {"systemMessage": answer.to_person} if answer.to_person else {}
        return message | self.send_back(kind, answer.to_agent) if answer.to_agent else message

    def send_back(self, kind: Kind | None, reason: str) -> Json:
        if kind == "plan":
            denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
            return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}
        return {"decision": "block", "reason": reason}

    def empty_settings(self) -> Json:
        return {}

    def settings_entry(self, kind: Kind, command: str, seconds: int) -> Json:
        matcher = {"matcher": self.plan_tool} if kind == "plan" else {}
        return {**matcher, "hooks": [{"type": "command", "command": command, "timeout": seconds}]}


class Gemini(Agent):
    def send_back(self, kind: Kind | None, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    def settings_entry(self, kind: Kind, command: str, seconds: int) -> Json:
        # Gemini CLI reads any exit code but 0 and 1 as "deny", even that of a missing program.
        return super().settings_entry(kind, f"{command} || exit 1", seconds * 1000)  # milliseconds


class Cursor(Agent):
    def reply(self, kind: Kind | None, answer: Answer) -> Json:
        # It has no field for a message to the person. Its Hooks panel shows our stderr.
        if kind == "prompt":
            return {"continue": True}
        return {"followup_message": answer.to_agent} if answer.to_agent else {}

    def empty_settings(self) -> Json:
        return {"version": 1}

    def settings_entry(self, kind: Kind, command: str, seconds: int) -> Json:
        # The policy's hook.rounds limits the follow-ups, in place of Cursor's own count.
        unlimited = {"loop_limit": None} if kind == "stop" else {}
        return {"command": command, "timeout": seconds, **unlimited}


class Copilot(Agent):
    def kind_of(self, event: Event) -> Kind | None:
        """Hooks that it loads from Claude Code's settings get Claude Code's names."""
        return super().kind_of(event) or AGENTS["claude-code"].kind_of(event)

    def reply(self, kind: Kind | None, answer: Answer) -> Json:
        if answer.to_agent:
            return self.send_back(kind, answer.to_agent)
        # A line of progress is the only output of a hook that it shows to the person.
        return {"type": "progress", "message": answer.to_person} if answer.to_person else {}

    def empty_settings(self) -> Json:
        return {"version": 1}

    def settings_entry(self, kind: Kind, command: str, seconds: int) -> Json:
        return {"type": "command", "bash": command, "timeoutSec": seconds}


_ALL = (
    Agent(
        name="claude-code",
        author="claude",
        settings_file=".claude/settings.json",
        events={"UserPromptSubmit": "prompt", "Stop": "stop", "PreToolUse": "plan"},
        plan_tool="ExitPlanMode",
        after_install="Start Claude Code again to load them.",
        provider="claude-code",
    ),
    Agent(
        name="codex",
        author="codex",
        settings_file=".codex/hooks.json",
        events={"UserPromptSubmit": "prompt", "Stop": "stop"},
        after_install="Open /hooks in Codex and trust them. Until then it skips them silently.",
        provider="codex",
    ),
    Gemini(
        name="gemini",
        author="gemini",
        settings_file=".gemini/settings.json",
        events={"BeforeAgent": "prompt", "AfterAgent": "stop", "BeforeTool": "plan"},
        plan_tool="exit_plan_mode",
        after_install="Start Gemini CLI again, here. In a subfolder it does not load them.",
    ),
    Cursor(
        name="cursor",
        author="cursor",
        settings_file=".cursor/hooks.json",
        events={"beforeSubmitPrompt": "prompt", "stop": "stop"},
        after_install="Cursor shows Demur's verdicts in its Hooks output panel, not in the chat.",
    ),
    Copilot(
        name="copilot",
        author="copilot",
        settings_file=".github/hooks/demur.json",
        events={"userPromptSubmitted": "prompt", "agentStop": "stop"},
        after_install="For Copilot's cloud agent, install Demur in copilot-setup-steps.yml too.",
    ),
)
AGENTS = {agent.name: agent for agent in _ALL}


def sender_of(event: Event, named: Agent) -> Agent:
    """Other agents load Claude Code's hooks and its plugin, and send those their own events."""
    if named.name != "claude-code":
        return named
    marks = {"cursor": event.cursor_version, "codex": event.turn_id, "copilot": event.timestamp}
    return next((AGENTS[name] for name, mark in marks.items() if mark is not None), named)
