"""Where a gallery is kept: its SQLite file, its index files, and their migration."""
