"""The `tests` check. It starts in `check.py`."""
