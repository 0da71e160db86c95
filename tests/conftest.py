import os
import shutil
import signal
import sys
from functools import cache
from pathlib import Path
from zlib import crc32

import pytest
from hypothesis import settings
from support.models import ModelServer
from support.repo import Repo

from reviewer.execution import Executor
from reviewer.execution.sandbox import BACK_ENDS, Sandbox
from reviewer.execution.sandbox.landlock import Landlock
from reviewer.languages.python import language
from reviewer.languages.python.environment import interpreter
from reviewer.languages.python.environment.interpreter import describe
from reviewer.util.stamps import stamp

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

# A shell starts background jobs with SIGINT ignored, and their children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory):
    """No keys, no real service, no shared cache and no user's git settings."""
    outside = ("ANTHROPIC_", "OPENAI_", "GITHUB_", "GH_", "GIT_", "DEMUR_", "RUNNER_")
    outside += ("AWS_", "AZURE_", "GOOGLE_", "CLOUD_ML_", "CLAUDE", "CODEX_")
    for name in list(os.environ):
        if name.startswith(outside) or name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH"):
            monkeypatch.delenv(name)
    nowhere = "http://127.0.0.1:9"
    variables = {
        "ANTHROPIC_BASE_URL": nowhere,
        "GITHUB_API_URL": nowhere,
        # Demur then never looks on PATH, where a developer's own agent would be signed in.
        "DEMUR_CLAUDE_CODE": os.devnull,
        "DEMUR_CODEX": os.devnull,
        "UV_OFFLINE": "1",
        "UV_CACHE_DIR": str(tmp_path_factory.mktemp("uv")),
        "AWS_EC2_METADATA_DISABLED": "true",
        "DEMUR_CACHE_DIR": str(tmp_path_factory.mktemp("cache")),
        "XDG_STATE_HOME": str(tmp_path_factory.mktemp("state")),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    for role in ("AUTHOR", "COMMITTER"):
        variables |= {f"GIT_{role}_NAME": "Author", f"GIT_{role}_EMAIL": "author@example.com"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(autouse=True, scope="session")
def own_environment_is_read_once():
    """Most projects here use this environment. It has many files, and no test changes it."""
    stamped, described = cache(stamp), cache(lambda: describe(sys.executable, Path("/nowhere")))
    probed = cache(lambda program, back_ends, find=Sandbox.find: find())
    ours = [sys.prefix, sys.base_prefix]

    def stamp_once(path):
        return stamped(path) if any(map(path.is_relative_to, ours)) else stamp(path)

    def describe_once(python, checkout):
        return described() if python == sys.executable else describe(python, checkout)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(interpreter, "stamp", stamp_once)
        patch.setattr(language, "describe", describe_once)
        patch.setattr(
            Sandbox, "find", lambda: probed(shutil.which("bwrap"), tuple(BACK_ENDS.items()))
        )
        yield


@pytest.fixture(autouse=True)
def bare_pytest(request, monkeypatch):
    """The installed pytest plugins slow each reviewed suite, so one test in six loads them."""
    if crc32(request.node.name.encode()) % 6 and not request.node.get_closest_marker(
        "with_plugins"
    ):
        plain = Executor._environment
        bare = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        monkeypatch.setattr(Executor, "_environment", lambda *arguments: plain(*arguments) | bare)


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "project")


@pytest.fixture
def sandbox():
    """For tests that need bubblewrap. `.ci/run` must have it."""
    found = Sandbox.find()
    if not found.has_namespaces:
        (pytest.fail if os.getenv("REQUIRE_TOOLS") else pytest.skip)(found.why_not)


@pytest.fixture
def no_bubblewrap(monkeypatch, tmp_path_factory):
    """A bubblewrap that is refused its namespaces, as under AppArmor."""
    folder = tmp_path_factory.mktemp("bin")
    (folder / "bwrap").write_text("#!/bin/sh\necho 'setting up uid map: denied' >&2\nexit 1\n")
    (folder / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    assert shutil.which("bwrap") == str(folder / "bwrap")


@pytest.fixture
def no_sandbox(no_bubblewrap, monkeypatch):
    monkeypatch.delitem(BACK_ENDS, "Landlock")


@pytest.fixture
def landlock(no_bubblewrap):
    if not (found := Sandbox.find()):
        pytest.skip(found.why_not)


@pytest.fixture
def oldest_landlock(landlock, monkeypatch):
    """With the rights that the first kernel of Ubuntu 24.04 has."""
    monkeypatch.setitem(BACK_ENDS, "Landlock", lambda: Landlock(newest_abi=4))


@pytest.fixture(params=["sandbox", "landlock", "oldest_landlock"])
def any_sandbox(request):
    request.getfixturevalue(request.param)
    return request.param


@pytest.fixture(params=["sandbox", "no_sandbox"])
def either_way(request):
    request.getfixturevalue(request.param)
    return request.param


@pytest.fixture
def server(monkeypatch):
    """Both SDKs, pointed at one scripted loopback server."""
    models = ModelServer()
    monkeypatch.setenv("ANTHROPIC_BASE_URL", models.url)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{models.url}/v1")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "anthropic-test-key")
    monkeypatch.setenv("OPENAI_API_KEY", "openai-test-key")
    yield models
    models.close()
