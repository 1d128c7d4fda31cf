"""The names of metrics."""

import re


def metric_name(*parts: str) -> str:
    """In the characters that MLflow takes, whatever users call their abnormalities."""
    return ".".join(re.sub(r"[^\w-]", "_", part.replace("+", "_plus"))[:60] for part in parts)
