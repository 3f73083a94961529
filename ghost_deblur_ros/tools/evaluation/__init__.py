"""Measures what the pipeline gains and what it costs."""
