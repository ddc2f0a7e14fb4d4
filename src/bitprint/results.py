"""The frozen types that calls return."""
