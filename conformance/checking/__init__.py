"""The workings of `conformance check` and `reduce`. Start reading at `checker`."""
