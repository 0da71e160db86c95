import pytest

from reviewer.change.author import author_models
from reviewer.change.revisions import Commit

PERSON = "Author <author@example.com>"


@pytest.mark.parametrize(
    ("author", "message", "expected"),
    [
        (
            PERSON,
            "Co-Authored-By: Claude Opus 4.8 (1M context) <noreply@anthropic.com>",
            ["Claude Opus 4.8"],
        ),
        (PERSON, "Generated with [Claude Code](x)", ["claude"]),
        (PERSON, "Co-authored-by: Codex <NOREPLY@openai.com>", ["codex"]),
        (
            PERSON,
            "Co-authored-by: aider (openrouter/openai/gpt-6-sol) <aider@aider.chat>",
            ["openrouter/openai/gpt-6-sol"],
        ),
        ("Copilot <198982749+Copilot@users.noreply.github.com>", "", ["copilot"]),
        ("Author (aider) <author@example.com>", "", ["aider"]),
        ("Staff <staff@anthropic.com>", "Mention Claude", []),
    ],
)
def test_marks(author, message, expected):
    assert author_models([Commit(author, PERSON, f"Subject\n\n{message}\n")]) == expected
