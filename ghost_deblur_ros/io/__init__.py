"""Bags, videos, image folders and pixel encodings."""
