"""Check that a converted or compiled model still computes what the original does."""
