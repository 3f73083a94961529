"""The ghost-deblur command."""
