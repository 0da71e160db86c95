import pytest

from reviewer.util.masking import MASK, Masker, secret_values


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("APP_ENV", "development", False),
        ("PGPASSWORD", "postgres", False),
        ("DJANGO_SETTINGS_MODULE", "config.settings.local_test", False),
        ("AWS_REGION", "eu-central-1", False),
        ("API_URL", "http://localhost:8000/api", False),
        ("PGPASSWORD", "correct-horse-battery", True),
        ("DATABASE_URL", "postgres://app:hunter@db/shop", True),
        ("WEBHOOK", "https://example.com/T04x9Zq7Lm", True),
        ("LICENCE", "4921883710", True),
    ],
)
def test_an_ordinary_value_of_a_variable_is_no_secret(name, value, is_secret):
    assert (
        Masker(granted=secret_values(name, value))(f"got {value}")
        == f"got {MASK if is_secret else value}"
    )


@pytest.mark.parametrize("text", [("#." * 50 + "\n") * 150, (" " * 400 + "key") * 20], ids=len)
def test_text_on_which_patterns_backtrack_comes_through_whole(text):
    assert Masker()(text) == text
