"""The science: one package of plain Python for each published system."""
