"""How a model reads code, and how its quotes are checked."""
