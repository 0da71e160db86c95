import sys

import pytest
from support.claims import regression

from reviewer.errors import UsageError
from reviewer.models.budget import cost
from reviewer.models.choice import choose, independence, no_key_message
from reviewer.models.protocol import Tokens
from reviewer.models.providers import PROVIDERS, ModelId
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
    assert choose(asked, [author], SETTINGS.replace(allow_same_model=True))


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


@pytest.mark.parametrize("model", ["claude-code:opus", "bedrock:eu.anthropic.claude-opus-5-6"])
def test_the_author_is_recognised_behind_an_alias_or_a_cloud(model):
    with pytest.raises(UsageError, match="is the author"):
        choose([model], ["claude-code:claude-opus-5-6"], SETTINGS)


def test_what_is_at_hand_is_named_and_never_used_unasked(monkeypatch):
    assert "--model" not in no_key_message()
    monkeypatch.setenv("DEMUR_CLAUDE_CODE", sys.executable)
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "dummy")
    assert choose([], [], SETTINGS) == []
    message = no_key_message(["Claude Opus 5.6"])
    assert "--model claude-code:claude-sonnet-5-6" in message
    assert "--model bedrock:global.anthropic.claude-sonnet-5-6" in message
    assert "codex" not in message


@pytest.mark.parametrize(
    "model",
    [
        "openai:openai/gpt-6.3-astra",
        "openai:anthropic/claude-opus-5.5",
        "openai:gemini-3.1-pro-preview",
        "openai:deepseek-v4-pro",
        "bedrock:global.anthropic.claude-opus-5-6",
        "vertex:claude-opus-5-5@20260101",
    ],
)
def test_a_model_behind_a_gateway_has_a_price(model):
    assert cost(ModelId.parse(model), Tokens(input=1000), SETTINGS.prices) > 0


def test_cached_input_costs_less_on_every_default():
    for provider in ("anthropic", "openai"):
        for name in PROVIDERS[provider].models:
            fresh, cached = (
                cost(ModelId(provider, name), Tokens(input=1000, cache_read=read), SETTINGS.prices)
                for read in (0, 1000)
            )
            assert cached < fresh / 2
