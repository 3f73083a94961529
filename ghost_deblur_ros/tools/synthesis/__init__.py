"""Simulated blur, marker scenes and flights."""
