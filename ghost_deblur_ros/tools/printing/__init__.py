"""PDFs of markers at true scale."""
