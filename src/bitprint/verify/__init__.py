"""A candidate to an alignment; then whether that is chance, and whether the object is the reference's item."""
