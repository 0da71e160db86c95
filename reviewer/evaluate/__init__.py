"""Measure how well a model reviews, and how readily it agrees with an author."""
