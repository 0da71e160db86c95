"""The `integrity` check. It starts in `check.py`."""
