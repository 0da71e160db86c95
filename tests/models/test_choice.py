import pytest
from support.claims import regression

from reviewer.errors import UsageError
from reviewer.models.choice import choose, independence
from reviewer.policy import load_policy

SETTINGS = load_policy().reviewer


@pytest.mark.parametrize(
    ("keys", "authors", "chosen", "relation"),
    [
        ("ANTHROPIC OPENAI", ["Claude Opus 5.6"], "openai:gpt-6.3-astra", "another family"),
        ("ANTHROPIC OPENAI", ["codex"], "anthropic:claude-opus-5-6", "another family"),
        ("ANTHROPIC", ["Claude Opus 5.6"], "anthropic:claude-sonnet-5-6", "same family, another"),
        ("ANTHROPIC", ["claude"], "anthropic:claude-opus-5-6", "it may be the same model"),
        ("OPENAI", [], "openai:gpt-6.3-astra", "author unknown"),
    ],
)
def test_default_is_furthest_from_the_author(monkeypatch, keys, authors, chosen, relation):
    for vendor in keys.split():
        monkeypatch.setenv(f"{vendor}_API_KEY", "key")
    models = choose([], authors, SETTINGS)
    assert list(map(str, models)) == [chosen]
    assert relation in independence(models, authors)


@pytest.mark.parametrize(
    "author",
    ["claude-opus-5-6", "anthropic:claude-opus-5-6", "global.anthropic.claude-opus-5-6-20261221"],
)
def test_the_author_cannot_review_itself_unless_the_policy_allows(author):
    asked = ["anthropic:claude-opus-5-6"]
    with pytest.raises(UsageError, match="is the author"):
        choose(asked, [author], SETTINGS)
    assert choose(asked, [author], SETTINGS.but(allow_same_model=True))


def test_author_comes_from_the_commits(repo, server):
    regression(repo, message="Fix\n\nCo-Authored-By: Claude Opus 5.6 <noreply@anthropic.com>")
    result = repo.run("--model", "anthropic:claude-opus-5-6")
    assert (result.exit_code, server.requests) == (2, [])


@pytest.mark.parametrize("options", [(), ("--model", "anthropic:claude-opus-5-6")])
def test_a_missing_key_is_incomplete(repo, monkeypatch, options):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "")
    result = regression(repo).run(*options)
    assert result.exit_code == 3
    assert "ANTHROPIC_API_KEY" in result.stdout


@pytest.mark.parametrize("name", ["gpt-6.2-sol", "google:gemini", "openai:"])
def test_a_malformed_model_is_a_usage_error(name):
    with pytest.raises(UsageError, match="anthropic:ID or openai:ID"):
        choose([name], [], SETTINGS)
