import pytest


@pytest.fixture(autouse=True)
def bare_pytest(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
