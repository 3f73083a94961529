"""Builds a tag map from many views."""
