"""Importers. Each parses its format into a SourceGraph; one driver turns that into a Graph."""
