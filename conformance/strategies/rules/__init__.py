"""One generator for each rule of the product. Every module here is loaded by name."""
