"""The converter's rewrites, by family. `mo.pipeline` says in what order they run."""
