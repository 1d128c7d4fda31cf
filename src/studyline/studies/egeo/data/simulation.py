"""A simulated seller's files: a catalogue of household goods, and shoppers' queries."""

from itertools import product
from pathlib import Path
from random import Random

import polars as pl

_GOODS = {
    "kitchen": {
        "kettle": ("l", ["keep-warm setting", "limescale filter", "quiet boil", "cordless base"]),
        "saucepan": ("l", ["glass lid", "induction base", "cool handle", "pouring lip"]),
    },
    "garden": {
        "hose": ("m", ["spray nozzle", "wall reel", "brass fittings", "kink guard"]),
        "planter": ("l", ["drainage holes", "water gauge", "drip tray", "wheels"]),
    },
    "travel": {
        "rucksack": ("l", ["laptop sleeve", "rain cover", "hip belt", "bottle pocket"]),
        "flask": ("l", ["cup lid", "carry loop", "wide mouth", "tea strainer"]),
    },
}
_BRANDS = ("Arvo", "Belka", "Corin", "Dovry", "Eskel", "Fenna")
_COLOURS = ("black", "green", "grey", "blue")
_WANTS = ("Which {good} has {feature}?", "I need a {colour} {good} with {feature}")
_EACH = 10


def write_catalogue(folder: Path, queries: int) -> None:
    """The same for every seed."""
    random, listings, asked = Random(0), [], []
    for kind, goods in _GOODS.items():
        for good, (unit, features) in goods.items():
            for number in range(_EACH):
                size = random.randint(10, 40) if good in ("hose", "planter", "rucksack") else random.randint(5, 25) / 10
                title = f"{random.choice(_BRANDS)} {good.title()}, {size} {unit}, {random.choice(_COLOURS)}"
                points = "".join(f"<li>{each.capitalize()}</li>" for each in random.sample(features, 2))
                listings.append((f"{good[:3].upper()}-{number:02}", title, f"<ul>{points}</ul>", kind))
            for want, feature in product(_WANTS, features):
                asked.append(want.format(good=good, feature=feature, colour=random.choice(_COLOURS)))
    folder.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(listings, ["SKU", "Title", "Description", "Category"], orient="row").write_csv(
        folder / "catalogue.csv"
    )
    pl.DataFrame({"query": random.sample(asked, len(asked))[:queries]}).write_csv(folder / "queries.csv")
