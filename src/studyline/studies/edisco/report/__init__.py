"""The page, its gaps, and drawings of routes."""
