"""Simulated rowing clubs in MultiModalQA's files: a table, a passage on each, and its emblem."""

import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

_CLUBS = 8
_QUESTIONS_A_LEAGUE = 24
_COLOURS = {"red": "#d62020", "blue": "#1f4fd6", "green": "#1f9e3a", "yellow": "#f2d411"}
_SHAPES = ("circle", "triangle")
_NAMES = [
    a + b
    for a, b in product(["Ash", "Bram", "Cold", "Dun", "Elm", "Fern", "Gorse", "Hazel"], ["mere", "wick", "ford", "by"])
]
_RIVERS = ["Aller", "Brede", "Calder", "Dever", "Eden", "Frome", "Glaven", "Hodder", "Isbourne", "Kennet"]
_BOATS = ["Heron", "Otter", "Kestrel", "Teal", "Marten", "Curlew", "Osprey", "Plover", "Grebe", "Merlin"]
_TRADES = ["bakers", "printers", "weavers", "miners", "brewers", "tailors", "masons", "coopers"]
_COLUMNS = ("Club", "River", "Founded", "Members")


@dataclass(frozen=True)
class _Club:
    id: str
    row: int
    name: str
    river: str
    founded: int
    members: int
    boat: str
    trade: str
    colour: str
    shape: str


def write_multimodalqa(folder: Path, questions: int) -> None:
    """The same for every seed. A longer set starts with a shorter one."""
    files: dict[str, list[dict[str, Any]]] = {"dev": [], "tables": [], "texts": [], "images": []}
    (images := folder / "final_dataset_images").mkdir(parents=True)
    for league in range(-(-questions // _QUESTIONS_A_LEAGUE)):
        clubs = _clubs(league, Random(league))
        grid = {
            "table_name": "Clubs",
            "header": [{"column_name": name} for name in _COLUMNS],
            "table_rows": [_cells(club) for club in clubs],
        }
        files["tables"].append({"id": f"table{league}", "title": f"Rowing league {league + 1}", "table": grid})
        for club in clubs:
            text = f"{club.name} is a rowing club. It was started by local {club.trade}. "
            text += f"Its oldest boat is called {club.boat}."
            files["texts"].append({"id": f"text{club.id}", "title": club.name, "text": text})
            files["images"].append({"id": f"image{club.id}", "title": club.name, "path": f"{club.id}.png"})
            _draw(club, images / f"{club.id}.png")
        files["dev"] += _questions(league, clubs)
    for name, records in (files | {"dev": files["dev"][:questions]}).items():
        lines = "".join(f"{json.dumps(record)}\n" for record in records)
        (folder / f"MMQA_{name}.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))


def _clubs(league: int, random: Random) -> list[_Club]:
    pools = (_NAMES, _RIVERS, range(1850, 1960), range(20, 400), _BOATS, _TRADES, list(product(_COLOURS, _SHAPES)))
    drawn: list[list[Any]] = [random.sample(pool, _CLUBS) for pool in pools]
    return [
        _Club(f"{league}_{row}", row, name, river, founded, members, boat, trade, *emblem)
        for row, (name, river, founded, members, boat, trade, emblem) in enumerate(zip(*drawn, strict=True))
    ]


def _cells(club: _Club) -> list[dict[str, Any]]:
    rest = [{"text": str(value), "links": []} for value in (club.river, club.founded, club.members)]
    return [{"text": club.name, "links": [{"text": club.name, "wiki_title": club.name}]}, *rest]


def _draw(club: _Club, file: Path) -> None:
    from PIL import Image, ImageDraw

    pen = ImageDraw.Draw(image := Image.new("RGB", (256, 256), "white"))
    if club.shape == "circle":
        pen.ellipse((40, 40, 216, 216), _COLOURS[club.colour])
    else:
        pen.polygon([(128, 36), (224, 212), (32, 212)], _COLOURS[club.colour])
    image.save(file)


def _questions(league: int, clubs: list[_Club]) -> Iterator[dict[str, Any]]:
    for number in range(_QUESTIONS_A_LEAGUE):
        club, kind = clubs[(5 * number + number // 6) % _CLUBS], number % 6
        if kind == 5:
            club = (max if number % 12 == 5 else min)(clubs, key=lambda each: each.members)
        emblem, most = f"{club.colour} {club.shape}", "most" if number % 12 == 5 else "fewest"
        text, answer, modality, needs = [
            (f"Which river has the club that was started by {club.trade}?", club.river, "table", "text"),
            (f"Who started the club that was founded in {club.founded}?", club.trade, "text", "text"),
            (f"When was the club founded whose emblem shows a {emblem}?", club.founded, "table", "image"),
            (f"What colour is the emblem of the club that rows on the {club.river}?", club.colour, "image", "image"),
            (f"How many members does {club.name} have?", club.members, "table", ""),
            (f"Who started the club with the {most} members?", club.trade, "text", "text"),
        ][kind]
        row = {"answer": club.name, "table_indices": [[club.row, 0]]}
        yield {
            "qid": f"q{league}_{number}",
            "question": text,
            "answers": [{"answer": answer, "type": "string", "modality": modality}],
            "metadata": {
                "table_id": f"table{league}",
                "text_doc_ids": [f"text{each.id}" for each in clubs],
                "image_doc_ids": [f"image{each.id}" for each in clubs],
                "intermediate_answers": [[row]],
            },
            "supporting_context": [{"doc_id": f"{needs}{club.id}", "doc_part": needs}] * bool(needs),
        }
