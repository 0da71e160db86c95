from contextlib import closing

import pytest
from support.github import NAME

from reviewer.errors import StepError
from reviewer.github.api.client import Client


@pytest.fixture
def client(hub):
    with closing(Client(hub.url, NAME, "write")) as made:
        yield made


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/pulls/1/reviews", {"event": "APPROVE"}),
        ("POST", "/pulls/1/reviews", {"event": "REQUEST_CHANGES", "body": "x"}),
        ("POST", "/pulls/1/reviews", {"body": "would stay pending"}),
        ("POST", "/pulls/1/reviews?event=APPROVE", {"event": "COMMENT"}),
        ("POST", "/pulls/1/reviews/2/events", {"event": "COMMENT"}),
        ("POST", "/issues/1/comments/../../../merges", {}),
        ("POST", "/issues/1/comments\n", {}),
        ("POST", "/merges", {}),
        ("POST", "/graphql", {"query": "mutation { mergePullRequest }"}),
        ("PUT", "/pulls/1/merge", {}),
        ("PUT", "/pulls/1/reviews/2/dismissals", {}),
        ("PATCH", "/pulls/1", {}),
        ("PATCH", "/git/refs/heads/main", {}),
        ("DELETE", "/issues/comments/1", {}),
        ("GET", "/git/ref/heads/../../../../../../user", {}),
        ("GET", "/git/ref/heads/%2e%2e/x", {}),
    ],
)
def test_the_client_cannot_approve_or_merge(hub, client, method, path, body):
    with pytest.raises(StepError, match="Demur never sends"):
        client._send(method, path, body=body)
    assert hub.requests == []


@pytest.mark.parametrize(
    ("status", "headers", "message", "wait"),
    [
        (429, {"retry-after": "7"}, "", 7),
        (403, {"retry-after": "7"}, "", 7),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1030"}, "", 30),
        (403, {}, "You have exceeded a secondary rate limit", 60),
        (502, {}, "", 1),
    ],
)
def test_it_waits_as_long_as_it_is_told(hub, client, waits, status, headers, message, wait):
    hub.fail("GET", "/pulls", status, headers=headers, message=message)
    assert client.get("/pulls", state="open") == []
    assert waits == [wait]


def test_a_long_rate_limit_is_an_error_and_not_taken_for_a_read_only_token(site, hub):
    hub.fail("POST", "/comments", 403, headers={"retry-after": "3000"})
    result = site.run("publish", site.save())
    assert result.exit_code == 3
    assert "rate limit" in result.stderr


def test_a_server_that_keeps_failing_is_given_up_on(hub, client):
    hub.fail("GET", "/pulls", 500, times=99)
    with pytest.raises(StepError, match="HTTP 500"):
        client.get("/pulls", state="open")
    assert len(hub.requests) == 4


def test_a_redirect_is_not_followed(hub, client):
    hub.fail("GET", "/pulls", 307, headers={"Location": f"{hub.url}/repos/{NAME}/merges"})
    with pytest.raises(StepError, match="307"):
        client.get("/pulls", state="open")
    assert hub.requests == [("GET", "/pulls")]


@pytest.mark.parametrize(
    ("variable", "value", "code", "words"),
    [
        ("GITHUB_TOKEN", "", 2, "set GITHUB_TOKEN"),
        ("GITHUB_TOKEN", "expired", 3, "401"),
        ("GITHUB_REPOSITORY", "shop", 2, "--repository OWNER/NAME"),
        ("GITHUB_API_URL", "127.0.0.1", 2, "not an API address"),
        ("GITHUB_EVENT_PATH", "no-such-file", 2, "cannot read the event"),
        ("GITHUB_EVENT_NAME", "pull_request_target", 2, "review init"),
    ],
)
def test_bad_settings_name_their_fix(site, monkeypatch, variable, value, code, words):
    monkeypatch.setenv(variable, value)
    result = site.run("gate", "--pr", 1)
    assert (result.exit_code, words in result.stderr) == (code, True), result.output
