"""Turning a decision into splices that read like the author's own work."""
