"""Failures that a change hides. `find.py` finds them, and `explain.py` judges each."""
