"""The one Lightning fit that every study trains through."""
