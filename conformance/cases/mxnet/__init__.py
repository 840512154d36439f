"""Cases for MXNet ops, judged by MXNet."""
