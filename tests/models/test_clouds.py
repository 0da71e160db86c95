"""Bedrock, Vertex and Foundry, each with dummy credentials and the loopback server's address."""

import os
import sys

import pytest
from support.models import Calls, Http, Stopped

from reviewer.errors import StepError
from reviewer.models.adapters.anthropic_messages import connect

FOUND = {"remarks": ["a bug"]}
CLOUDS = {
    "bedrock": {"AWS_BEARER_TOKEN_BEDROCK": "dummy-token"},
    "vertex": {
        "ANTHROPIC_VERTEX_ACCESS_TOKEN": "dummy-token",
        "ANTHROPIC_VERTEX_PROJECT_ID": "shop",
        "CLOUD_ML_REGION": "global",
    },
    "foundry": {"ANTHROPIC_FOUNDRY_API_KEY": "dummy-token"},
}


@pytest.fixture
def api():
    return "messages"


@pytest.fixture(autouse=True)
def clouds(server, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    for cloud, variables in CLOUDS.items():
        for name, value in {**variables, f"ANTHROPIC_{cloud.upper()}_BASE_URL": server.url}.items():
            monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    ("cloud", "path"),
    [
        ("bedrock", "/model/critic/invoke-with-response-stream"),
        ("vertex", "/publishers/anthropic/models/critic:streamRawPredict"),
        ("foundry", "/v1/messages"),
    ],
)
def test_a_tool_loop_with_the_clouds_own_credentials(ask, server, cloud, path):
    ask.script(Calls([("read", {"length": 10})]), FOUND)
    assert ask(f"{cloud}:critic") == ["a bug"]
    last = server.requests[-1]
    assert last.path.endswith(path) and "some words" in last.text
    assert "dummy-token" in str(last.headers) and "anthropic-test-key" not in str(last.headers)
    assert b"null" not in last.raw


def test_bedrock_signs_with_aws_keys(ask, server, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy-id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
    ask.script(FOUND)
    ask("bedrock:critic")
    assert "Credential=dummy-id/" in server.requests[0].headers["authorization"]


@pytest.mark.parametrize("cloud", CLOUDS)
def test_a_cloud_without_structured_output_gets_the_schema_in_the_prompt(ask, server, cloud):
    def answer(asked):
        for field in ("cache_control", "output_config"):
            if field in asked.body:
                return Http(400, {"message": f"{field}: Extra inputs are not permitted"})
        return 'Here it is: {"remarks": ["a bug"]}'

    ask.script(answer)
    assert ask(f"{cloud}:critic") == ["a bug"]
    assert [tool.get("strict") for tool in server.requests[-1].body["tools"]] == [None]


def test_a_fallback_on_bedrock_stays_in_the_region(ask, server):
    ask.script(Stopped("refused"), FOUND)
    ask("bedrock:eu.anthropic.claude-opus-5-6", authors=[])
    assert "/eu.anthropic.claude-sonnet-5-6/" in server.requests[-1].path


def test_a_missing_extra_is_named(ask, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(StepError, match=r"pip install 'anthropic\[bedrock\]'"):
        ask("bedrock:critic")


def test_an_empty_address_is_no_address(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "")
    assert connect("anthropic").base_url.host == "api.anthropic.com"  # Nothing is sent.
    assert "ANTHROPIC_BASE_URL" not in os.environ
