"""Spacecraft images with pose labels: SPEED, SPEED+, SHIRT and plain manifests."""
