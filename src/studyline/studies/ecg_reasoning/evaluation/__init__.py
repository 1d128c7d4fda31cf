"""Marking replies (`matching`, `scoring`), the blind `floor`, and the `results` with their claims."""
