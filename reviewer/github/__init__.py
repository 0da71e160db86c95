"""Publishing a review on GitHub, and the gate that waits for a person."""
