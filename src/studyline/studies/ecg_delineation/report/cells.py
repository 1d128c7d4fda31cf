"""Figures as a table shows them."""

import math


def cell(value: float | None, digits: int = 2, sign: str = "") -> str:
    return "–" if value is None or math.isnan(value) else f"{value:{sign}z.{digits}f}".replace("-", "−")
