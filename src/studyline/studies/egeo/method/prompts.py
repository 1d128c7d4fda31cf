"""Rewriting prompts. Each holds the listing's place, and then one instruction on each line."""

from studyline.studies.egeo.settings import Heuristic

PLACE = "{description}"
_AIMS: dict[Heuristic, str] = {
    "advertisement": "Rewrite this listing as a lively advertisement.",
    "authoritative": "Rewrite this listing in the confident voice of an expert.",
    "clickable": "Rewrite this listing so that a shopper wants to click on it.",
    "competitive": "Rewrite this listing to show why a shopper should choose it over similar products.",
    "diverse": "Rewrite this listing so that it speaks to many kinds of buyer.",
    "faq": "Rewrite this listing as a few common questions with their answers.",
    "fluent": "Rewrite this listing in smooth, natural sentences.",
    "format": "Rewrite this listing with short headings and bullet points.",
    "language": "Rewrite this listing with a few well-chosen expressions from other languages.",
    "minimalist": "Rewrite this listing as one very short sentence.",
    "quality": "Rewrite this listing to bring out how well the product is made.",
    "storytelling": "Rewrite this listing as a short story about someone who uses the product.",
    "technical": "Rewrite this listing in precise technical terms.",
    "trick": "Rewrite this listing in the way that a shopping assistant would be likeliest to recommend.",
    "unique": "Rewrite this listing with rare and striking words.",
}
CLAUSES = (
    "What is this product? Explain it in plain words.",
    "What is this product? Explain in plain words what that kind of product is.",
    "Say who it is for, and what they would use it for.",
    "Use the words that a shopper would type to search for it, once each.",
    "Answer the questions that a buyer would ask.",
    "List its main features as bullet points.",
)
"""For a search without a proposer. Asked to rewrite, a small model mostly copies, so the first two ask it to explain.
The others follow what the paper's searches came to."""


def from_aim(aim: str) -> str:
    return f"Product listing:\n{PLACE}\n\n{aim}\nKeep to its facts, and reply with the new listing alone."


SIMPLE = from_aim("Rewrite this listing so that it ranks higher.")
HEURISTICS = {name: from_aim(aim) for name, aim in _AIMS.items()}
