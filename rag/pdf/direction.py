"""Hebrew and Arabic run from right to left, while the numbers and Latin words among them do not."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

_LETTERS = "\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
RIGHT_TO_LEFT = re.compile(f"[{_LETTERS}]")
# A stretch of one direction, or else one sign. Each is placed by where it stands, whatever order the file has.
PIECE = re.compile(rf"[{_LETTERS}]+|[^\W{_LETTERS}]+(?:[.,:/\u066b\u066c-][^\W{_LETTERS}]+)*%?|\s+|\S")
_MIRRORED = str.maketrans("()[]", ")(][")


def in_reading_order(pieces: Sequence[tuple[float, float, str]], size: float) -> str:
    """Each piece of a line is (left, right, text)."""
    ordered = sorted(pieces, key=lambda piece: piece[0] + piece[1])
    seen = [ordered[0][2]]
    for before, piece in pairwise(ordered):
        seen += [" ", piece[2]] if piece[0] - before[1] > 0.12 * size else [piece[2]]
    letters = [char for char in "".join(seen) if char.isalpha()]
    from_right = 2 * len(RIGHT_TO_LEFT.findall("".join(letters))) >= len(letters)
    against = [
        index for index, text in enumerate(seen) if text[0].isalpha() and bool(RIGHT_TO_LEFT.match(text)) != from_right
    ]
    along = {index for index, text in enumerate(seen) if text[0].isalpha()} - set(against)
    # What lies between two words of the other direction goes their way.
    for first, second in pairwise(list(against)):
        against += range(first, second) if along.isdisjoint(range(first, second)) else []
    stretches = [
        [seen[index] for index in indexes][:: -1 if is_against else 1]
        for is_against, indexes in groupby(range(len(seen)), set(against).__contains__)
    ]
    text = "".join([piece for stretch in stretches for piece in stretch][:: -1 if from_right else 1])
    return text.translate(_MIRRORED) if 0 <= text.find(")") < text.find("(") else text
