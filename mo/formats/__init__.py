"""File formats and file handling. Nothing here knows about graphs."""
