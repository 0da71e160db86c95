"""The case against a change: what a model is shown, what it may look up, and what it claims."""
