"""Model and forge credentials, which the reviewed project must never receive."""

import os
import re
from pathlib import Path

FORGE_CREDENTIALS = re.compile(r"(GITHUB|GH)_\w*TOKEN|ACTIONS_\w*TOKEN")

# A policy that lists one of these does not load. Adding to it would break policies that do load.
REFUSED_IN_POLICY = re.compile(
    rf"(ANTHROPIC|OPENAI|AZURE_OPENAI)_\w*(KEY|TOKEN)|{FORGE_CREDENTIALS.pattern}"
)

# Never passed to the project, whatever the policy or a grant says. General cloud variables, such
# as AWS_SECRET_ACCESS_KEY, are not here: a project's tests may need their own.
OUR_CREDENTIALS = re.compile(
    rf"{REFUSED_IN_POLICY.pattern}|(CLAUDE_CODE|CODEX)_\w*(KEY|TOKEN)|AWS_BEARER_TOKEN_BEDROCK"
    r"|ANTHROPIC_IDENTITY_TOKEN_FILE|ANTHROPIC_CUSTOM_HEADERS"
)

MODEL_KEYS = re.compile(r"sk-(?<!\wsk-)(?:ant|proj)-[\w-]{32,}|github_pat_\w{50,}")
_KEY_SHAPES = re.compile(rf"{MODEL_KEYS.pattern}|gh[pousr]_[A-Za-z0-9]{{36,}}".encode())
# The name may be in lower case and in quotes, as in JSON. A value with a dot is code.
_NAMED_KEY = re.compile(
    rf"""(?:{OUR_CREDENTIALS.pattern})["']?\s*[:=]\s*["']?(?P<key>[\w/+=~-]{{12,}})(?![\w.(\[])""".encode(),
    re.IGNORECASE,
)
_VENDORS = (b"anthropic_", b"openai_", b"claude_code_", b"codex_", b"_token")
_SHORTEST_KEY = 12  # a shorter value, such as `dummy`, also turns up by chance

# Where people keep a model's or a forge's key.
_KEY_STORES = (
    *(".ssh", ".netrc", ".git-credentials", ".claude", ".claude.json", ".codex", ".gemini"),
    *(".config/gh", ".config/git", ".config/anthropic"),
)
_KEY_STORE_VARIABLES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GH_CONFIG_DIR")


def keys_in(data: bytes) -> set[bytes]:
    """The keys that a file or a value holds: by our own keys' values, by name, or by shape."""
    data = data.replace(b"\0", b"")  # UTF-16 has a zero beside each letter
    ours = (os.fsencode(v) for name, v in os.environ.items() if OUR_CREDENTIALS.fullmatch(name))
    found = {key for key in ours if len(key) >= _SHORTEST_KEY and key in data}
    lower = data.lower()
    if any(word in lower for word in _VENDORS):  # the pattern is slow on a large file
        found |= {match["key"] for match in _NAMED_KEY.finditer(data)}
    return found | set(_KEY_SHAPES.findall(data))


def holds_key(variable: str) -> bool:
    value = os.fsencode(os.environ.get(variable, ""))
    return bool(OUR_CREDENTIALS.fullmatch(variable) or keys_in(value))


def key_stores() -> list[Path]:
    """With every link followed."""
    moved = [Path(os.environ[name]) for name in _KEY_STORE_VARIABLES if os.getenv(name)]
    if settings := os.getenv("XDG_CONFIG_HOME"):
        moved += [Path(settings, name) for name in ("gh", "git", "anthropic")]
    stores = [*(Path.home() / name for name in _KEY_STORES), *moved]
    return [Path(os.path.realpath(store)) for store in stores]
