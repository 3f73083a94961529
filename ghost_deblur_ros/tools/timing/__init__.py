"""`ghost-deblur bench`: times every interface."""
