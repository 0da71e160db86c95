import pytest
from support.models import APIS

from reviewer.models import Conversation, Panel, Reply, Tool
from reviewer.models.providers import ModelId
from reviewer.policy import load_policy
from reviewer.util.cache import Cache
from reviewer.util.masking import Masker


class Remarks(Reply):
    remarks: list[str]


class Read(Reply):
    """Read a file."""

    length: int


class Asker:
    """Conversations with the loopback server, with no repository around them."""

    def __init__(self, server, api):
        self.server, self.api = server, api
        self.tool = Tool("read", Read, lambda read: ("some words " * read.length)[: read.length])

    def script(self, *replies):
        self.server.on("Remarks", *replies)

    def open(self, model="", *, authors=None, cache=False, tools=True, **changes):
        default = "anthropic:critic" if self.api == "messages" else "openai:critic"
        changes = {"openai_api": "responses" if self.api == "responses" else "auto", **changes}
        settings = load_policy().reviewer.replace(**changes)
        ids = [ModelId.parse(model or default)]
        self.panel = Panel(ids, settings, Cache(enabled=cache), Masker(), authors=authors)
        return self.again(tools)

    def again(self, tools=True):
        """Another conversation of the same panel."""
        return Conversation(self.panel.models[0], "Review.", Remarks, [self.tool] * tools)

    def __call__(self, model="", text="Look.", **options):
        return self.open(model, **options).ask(text).remarks

    @property
    def notes(self):
        return "\n".join(sorted(self.panel.notes))


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture
def ask(server, api):
    return Asker(server, api)


@pytest.fixture
def waits(monkeypatch):
    """The seconds that retries would have slept."""
    seconds = []
    monkeypatch.setattr("reviewer.models.model.sleep", seconds.append)
    return seconds
