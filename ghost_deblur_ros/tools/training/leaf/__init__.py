"""Trains and cross-validates the leaf ensemble."""
