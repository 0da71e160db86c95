"""The presets, shipped as `reviewer.policies`."""
