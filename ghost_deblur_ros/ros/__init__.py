"""Nodes and message conversion."""
