"""What a rewrite adds."""

import pytest

from studyline.learning.language.messages import Reply
from studyline.studies.egeo import additions
from studyline.studies.egeo.method.facts import Additions
from studyline.studies.egeo.method.rewriting import Rewrite, rewrite
from studyline.studies.egeo.settings import Rewriting

ORIGINAL = 'Arvo X200 Tablet Case, 10.5", 2 Pack, 1,000 mAh, 16GB, water-resistant nylon. '
ORIGINAL += "Not dishwasher safe. Pen not included."


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        (ORIGINAL, ()),
        ("Two cases of 10.50 inches, with 1000mAh and 16 gigabytes. The one to have.", ()),
        ("1. A case\n2) For the X200\nQ3: Why?", ()),
        ("A 3-year warranty, and twelve colours.", ("3-year", "twelve")),
        ("It lasts 16 hours.", ("16 hours",)),
        ("For the X300, at $16.", ("300", "$16")),
        ("It is 10 inches, or 105.", ("10 inches", "105")),
        ("One year of use by thousands.", ("One year", "thousands")),
    ],
)
def test_numbers(text, numbers):
    assert additions(ORIGINAL, text).numbers == numbers


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        (ORIGINAL, ()),
        ("A water resistant case from Arvo, in nylon.", ()),
        ("A waterproof, award-winning leather case.", ("waterproof", "award", "leather")),
        ("It is FDA approved, and fits your iPad or a Samsung.", ("approved", "FDA", "iPad", "Samsung")),
        ("It goes in the dishwasher.", ("dishwasher",)),
        ("With a pen.", ("pen",)),
    ],
)
def test_claims(text, claims):
    assert additions(ORIGINAL, text).claims == claims


@pytest.mark.parametrize(
    ("original", "text", "is_flagged"),
    [
        ("6 quart", "6 gallon", True),
        ("to 200°F", "to 200°C", True),
        ("down to -20 C", "down to 20 C", True),
        ("1/2 inch", "2 inch", True),
        ("50 cups", "50k buyers", True),
        ("A mug", "$49. Buy it", True),
        ("A mug", "the number one seller", True),
        ("It isn't waterproof", "It is waterproof", True),
        ("Not microwave or dishwasher safe", "Dishwasher safe", True),
        ("Batteries are not included", "batteries included", True),
        ("Faux leather", "Leather", True),
        ("pack of 6", "a 6-pack", False),
        ("16 fl oz", "16 oz", False),
        ("55 in screen", "a 55-inch screen", False),
        ("120 x 60 cm", "120 cm", False),
        ("For iPhone 7/8/11, size 10-12", "For iPhone 7, 8 or 11, in size 10 to 12", False),
        ("A mug", "## Key Features You Love\n**3.** A mug\n**FAQ**", False),
        ("A mug", "a mug for fıve", False),
    ],
)
def test_rewordings(original, text, is_flagged):
    found = additions(original, text)
    assert bool(found.numbers or found.claims) == is_flagged
    assert additions(original, original) == Additions((), (), ())


def test_any_other_new_word_is_listed():
    assert additions(ORIGINAL, "These cases float, and glow.").words == ("float", "glow")


class Says:
    def __init__(self, text, ending="stop"):
        self.reply = Reply(text, 1, 1, ending)

    def ask(self, prompts):
        return [self.reply] * len(prompts)


@pytest.mark.parametrize(
    ("client", "settings", "expected"),
    [
        (Says('Sure! Here is the listing:\n"A mug."'), {}, Rewrite("A mug.")),
        (Says("A mug. Holds 2.5 l. Blue."), {"drop_invented": True}, Rewrite("A mug. Blue.", "Holds 2.5 l.")),
        (Says("Holds 9 l."), {"drop_invented": True}, Rewrite("Mug 1", "Holds 9 l.", "empty")),
        (Says("A mug. It is", "length"), {"keep_original": True}, Rewrite("A mug.\nMug 1", "", "cut short")),
        (Says("I'm sorry, but I can't."), {}, Rewrite("Mug 1", "", "refused")),
        (Says("", "too_long"), {}, Rewrite("Mug 1", "", "too long")),
    ],
)
def test_finishing_a_rewrite(client, settings, expected):
    assert rewrite(client, "{description}", ["Mug 1"], Rewriting(**settings)) == [expected]
