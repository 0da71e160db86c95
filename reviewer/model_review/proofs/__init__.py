"""Running a model's claims as tests, and cross-examining those that fail."""
