import pytest

from reviewer.checks.integrity import causes


@pytest.fixture
def many_causes(monkeypatch):
    """A batch of cases has far more causes than one real change."""
    monkeypatch.setattr(causes, "MOST_SEARCH_RUNS", 500)
