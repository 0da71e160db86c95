"""Which folders are Python projects, and how each is installed."""
