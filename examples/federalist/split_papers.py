"""Turn Project Gutenberg's text 1404 of The Federalist into a table of `id, author, text`.

python split_papers.py pg1404.txt data/raw/federalist.csv

That edition heads the twelve disputed papers MADISON. Here they have no author, like the three joint ones.
"""

import csv
import re
import sys
from collections.abc import Iterator
from pathlib import Path

DISPUTED = {*range(49, 59), 62, 63}
PAPER = re.compile(
    r"^FEDERALIST No\. (\d+).*?^(HAMILTON|MADISON|JAY)(, with HAMILTON)?$"
    r".*?^To the People of the State of New York[:.]?(.*?)(?=^PUBLIUS|^FEDERALIST No\.)",
    re.S | re.M,
)


def papers(book: str) -> Iterator[tuple[str, str, str]]:
    """Without their headings, signatures and footnotes."""
    for number, author, joint, text in PAPER.findall(book):
        doubt = "joint" if joint else "disputed" if int(number) in DISPUTED else ""
        yield f"No. {number}" + f" ({doubt})" * bool(doubt), "" if doubt else author.title(), text.strip()


if __name__ == "__main__":
    book, table = map(Path, sys.argv[1:])
    with table.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "author", "text"), *papers(book.read_text(encoding="utf-8"))])
