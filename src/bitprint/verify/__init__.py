"""Whether a lead is real: its pose, the evidence for it, and how it stands against its rivals."""
