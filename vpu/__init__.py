"""Compile models to Myriad X blobs, and run blobs with no device."""
