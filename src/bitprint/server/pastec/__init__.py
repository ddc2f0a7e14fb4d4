"""Pastec's protocol, over the references whose labels are 32-bit whole numbers."""
