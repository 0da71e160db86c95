"""Claude Code, with none of its own tools, settings, memory, hooks or file attachments."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from reviewer.change.settings import table
from reviewer.models.agents.program import Program, events_in, not_isolated, read_settings
from reviewer.models.errors import ServerError
from reviewer.models.protocol import Json, Request, Tokens, Turn

_ISOLATION = (
    *("--tools", ""),
    *("--setting-sources", ""),
    *("--allowedTools", "mcp__demur"),
    *("--permission-mode", "dontAsk"),
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
)
_ENVIRONMENT = {
    # Without this, `@path` in a diff is replaced by that file's content.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    # A summary must never take the place of the diff.
    "DISABLE_AUTO_COMPACT": "1",
    "ENABLE_TOOL_SEARCH": "false",
}
# These say how the program signs in, and which gateway or cloud it sends the code to.
_SIGN_IN = ("apiKeyHelper", "env", "awsAuthRefresh", "awsCredentialExport", "forceLoginMethod")


def _sign_in_settings() -> Json:
    """From the user's own settings, which `--setting-sources ""` would leave out."""
    file = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json"
    settings = read_settings(file)
    kept = {key: settings[key] for key in _SIGN_IN if key in settings}
    return {**kept, "env": {**table(kept, "env"), **_ENVIRONMENT}}


def ask(
    program: Program, model: str, request: Request, text: str, tool_server: Sequence[str]
) -> Turn:
    servers = (
        {"demur": {"command": tool_server[0], "args": tool_server[1:]}} if request.tools else {}
    )
    arguments = [
        *("--print", "--verbose", "--output-format", "stream-json", "--model", model),
        *("--system-prompt-file", program.file("system.md", request.system)),
        *("--mcp-config", program.file("mcp.json", json.dumps({"mcpServers": servers}))),
        *("--settings", program.file("settings.json", json.dumps(_sign_in_settings()))),
        *("--json-schema", json.dumps(request.reply_schema)),
        *(("--effort", request.effort) if request.effort else ()),
        *_ISOLATION,
    ]
    output, ending = program.run(arguments, text, _ENVIRONMENT)
    events = events_in(output)
    for tool in (tool for e in events if e.get("subtype") == "init" for tool in e["tools"]):
        if tool != "StructuredOutput" and not tool.startswith("mcp__demur__"):
            raise not_isolated("Claude Code", tool)
    result = next((event for event in events if event.get("type") == "result"), None)
    if result is None:
        raise program.failure(ending)
    tokens = Tokens.from_anthropic(result["usage"])
    if result.get("stop_reason") == "refusal":
        return Turn(text="", calls=(), stop="refused", tokens=tokens)
    if result["is_error"]:
        message = str(result.get("result") or result.get("errors") or result["subtype"])
        error = ServerError(result.get("api_error_status") or 0, message)
        raise error if error.needs_retention else program.failure(message)
    answer = result.get("structured_output")
    text = result.get("result", "") if answer is None else json.dumps(answer)
    return Turn(text=text, calls=(), stop="done", tokens=tokens)
