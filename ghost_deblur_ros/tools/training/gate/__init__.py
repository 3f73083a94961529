"""Trains the learned gate."""
