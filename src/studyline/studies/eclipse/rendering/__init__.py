"""Simulated images of a craft: Mitsuba gives the light that reaches the lens, and a separate stage the sensor."""
