"""Text to comparable terms, the same way for documents and questions."""

import re
import threading
import unicodedata
from functools import lru_cache

import Stemmer

from rag.errors import BadRequest, OverLimit

CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
UNSPACED = CJK + "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # also Thai, Lao, Burmese, Khmer
_UNSPACED = re.compile(f"[{UNSPACED}]")
_GRADE = r"(?<![\w+-])(?:[abc]{1,3}|[defo])(?:\+\+?|-)(?![\w+-])"  # B+ is not B, nor B-
_TOKEN = re.compile(rf"{_GRADE}|[{UNSPACED}]+|\d+(?:[.,]\d+)*|(?:[^\W\d_{UNSPACED}]|[\u0900-\u0963\u0981-\u0dff])+")
_RAISED = re.compile("[⁰¹²³⁴-⁹]+")  # a footnote mark or a power is no digit of the number before it
LEADERS = re.compile(r" ?(?:[.·_] ?){4,}")  # the dots that lead the eye along a row
_UNSEEN = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")

STOP_WORDS = frozenset(
    """a about according also am an and any are as at be been being but by can could did do does doing for from had has
    have having he her him his how i if in into is it its many me much my of on or our please s shall she should so
    some such t tell than that the their them then there these they this those to us was we were what when where
    which who whom whose why will with would you your
    什么 多少 哪个 哪些 哪里 如何 怎么 为什 是什 是谁 是多 是哪 的是 了什 了多 有多 在哪""".split()
)
_ENGLISH = frozenset("the of and to is that for with are was this what which how who did does when were from".split())
_NOT_ENGLISH = frozenset(
    """der die das und ist nicht von mit für ein eine wie wer welche le les des est une dans pour que qui quel quelle
    du el los las del por para una qué cuál cómo es il della che sono di não uma são het een zijn och att är się jest
    yang dan""".split()
)

_stemmers = threading.local()  # a Snowball stemmer holds state


def fold(text: str) -> str:
    """Without case, accents, width variants or invisible marks."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _UNSEEN.sub("", unicodedata.normalize("NFKD", text))).casefold()


def words(text: str) -> list[str]:
    """Words and numbers. Scripts written without spaces give overlapping pairs of characters."""
    found: list[str] = []
    for token in _TOKEN.findall(fold(text if text.isascii() else _RAISED.sub(r" \g<0>", text))):
        if token.isascii():
            found.append(token.replace(",", ""))
        elif len(token) > 2 and _UNSPACED.match(token):
            found.extend(token[place : place + 2] for place in range(len(token) - 1))
        else:
            found.append(token)
    return found


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english")
    return str(_stemmers.english.stemWord(word))


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


def coverage(wanted: str, text: str) -> float:
    """The share of `wanted`'s terms that `text` holds."""
    needed = set(terms(wanted))
    return len(needed.intersection(terms(text))) / len(needed) if needed else 1.0


def is_unspaced(character: str) -> bool:
    return bool(_UNSPACED.match(character))


def is_english(text: str) -> bool:
    """False for another script, or when another language's small words outnumber English ones."""
    letters = [character for character in text if character.isalpha()]
    # One Chinese character says about as much as three Latin letters.
    foreign = sum(
        3 if is_unspaced(letter) else letter > "\u03ff" or "\u03ac" <= letter <= "\u03ce" for letter in letters
    )
    if foreign > max(3, 0.3 * len(letters)):
        return False
    # Capitals among small letters are abbreviations: a car's "LE" and "SE" are not French.
    tokens = [token.lower() for token in re.findall(r"\w+", text) if text.isupper() or not token.isupper()]
    others = sum(token in _NOT_ENGLISH for token in tokens)
    return others < 2 or others <= sum(token in _ENGLISH for token in tokens)


def tidy(text: str) -> str:
    """Typed or pasted text, without stray whitespace, invisible marks or curly quotes."""
    text = unicodedata.normalize("NFC", text.encode(errors="replace").decode())
    text = re.sub("[\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\u200e\u200f\u2060\ufeff]", "", text)
    text = re.sub("[０-９Ａ-Ｚａ-ｚ]", lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return " ".join(text.translate(str.maketrans("‘’“”", "''\"\"")).split())


def without_leaders(text: str) -> str:
    return LEADERS.sub(" ", text).strip() or text


def typed_text(text: str, what: str, max_chars: int) -> str:
    """A question or claim as typed, tidied; or an error that says what is wrong with it."""
    if not isinstance(text, str):
        raise BadRequest(f"The {what} must be text, not {type(text).__name__}.")
    if len(text) > max_chars:
        raise OverLimit(f"The {what} has {len(text):,} characters; the limit is {max_chars:,}.")
    if not any(map(str.isalnum, text := tidy(text))):
        raise BadRequest(f"The {what} is empty.")
    return text
