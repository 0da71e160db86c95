"""What a project declares, locks and has installed."""
