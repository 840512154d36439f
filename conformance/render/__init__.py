"""A report for people and for CI: on a terminal, as JUnit XML and as HTML."""
