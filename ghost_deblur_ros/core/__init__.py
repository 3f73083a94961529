"""The vocabulary that every part shares: frames, cameras, geometry, errors and files."""
