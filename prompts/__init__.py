"""The prompts, shipped as `reviewer.prompts`."""
