"""Fruit detection."""
