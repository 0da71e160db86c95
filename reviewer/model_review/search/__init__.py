"""The search for defects."""
