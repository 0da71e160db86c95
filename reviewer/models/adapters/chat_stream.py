"""Joining the chunks of a streamed chat completion.

The SDK's own accumulator assumes OpenAI's chunks. Other servers repeat the role, leave out a tool
call's index, and add fields that must be sent back.
"""

from collections.abc import Iterable

from reviewer.models.adapters.http import unfinished
from reviewer.models.protocol import Json

_CONTINUED = (
    "content",
    "refusal",
    "arguments",
    "reasoning",
    "reasoning_content",
    "text",
    "summary",
    "thinking",
)


def join_chunks(chunks: Iterable[Json]) -> Json:
    """The completion as it would have been without streaming."""
    message: Json = {"role": "assistant", "content": None}
    finish_reason, usage, started = None, None, False
    for chunk in chunks:
        started = True
        usage = chunk.get("usage") or usage
        for choice in chunk.get("choices") or ():
            _merge(message, choice.get("delta") or {})
            finish_reason = choice.get("finish_reason") or finish_reason
    if not finish_reason:
        raise unfinished(started=started)
    for call in message.get("tool_calls", ()):
        call.pop("index", None)
    return {"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage}


def text_of(content: str | list[Json] | None) -> str:
    """Some servers send a list of parts."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""


def _merge(whole: Json, delta: Json) -> None:
    for key, value in delta.items():
        if key == "content" and isinstance(value, list):
            whole[key] = (whole.get(key) or "") + text_of(value)
        elif isinstance(value, dict):
            _merge(whole.setdefault(key, {}), value)
        elif isinstance(value, list):
            for piece in value:
                entries = whole.setdefault(key, [])
                if isinstance(piece, dict):
                    _merge(_entry_for(piece, entries), piece)
                else:
                    entries.append(piece)
        elif key in _CONTINUED and value is not None:
            whole[key] = (whole.get(key) or "") + value
        elif value not in (None, ""):
            whole[key] = value


def _entry_for(piece: Json, entries: list[Json]) -> Json:
    """The entry that `piece` continues, or a new one."""
    identity = {
        key: piece[key] for key in ("index", "id", "type") if piece.get(key) not in (None, "")
    }
    # LiteLLM sends a block of thinking with no index. The signature ends the block.
    if identity == {"type": "thinking"} and entries and "signature" not in entries[-1]:
        return entries[-1] if entries[-1].get("type") == "thinking" else _new_entry(entries)
    if identity.keys() - {"type"}:
        for entry in reversed(entries):
            if all(entry.get(key, value) == value for key, value in identity.items()):
                return entry
    return _new_entry(entries)


def _new_entry(entries: list[Json]) -> Json:
    entries.append({})
    return entries[-1]
