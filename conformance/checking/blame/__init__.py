"""Naming the node of the source model at which a level goes wrong."""
