"""Readers of the formats that users bring. They know nothing of any study."""
