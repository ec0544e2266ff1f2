"""Which language a text is in, as far as the choice of an encoder needs to know."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any

import py3langid

ENGLISH = "en"
# The languages that the multilingual encoder was trained on, and then close relatives that short texts are taken for.
MULTILINGUAL_LANGUAGES = frozenset(
    re.findall(
        r"\w+",
        "en ar bg ca cs da de el es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my no nl pl pt"
        " ro ru sk sl sq sr sv th tr uk ur vi zh"
        " af an ary arz bs ext grc hbo lb lij ltg nn oc vec wuu yue",
    )
)
_NOT_FOREIGN = ("pcm", "zxx")  # Nigerian Pidgin is what informal English is taken for, and zxx is no language
# Leads in log probability. On a short text the likeliest language alone is no guide.
_LEAD, _SHORT_LEAD = 9, 7  # over English; the same for a word or two, which cannot lead by much
_RARE_LEAD = 12  # of a rare language over every other
SURE_LEAD = 20  # over English, for when a mistake would cost a query its answer
_FAMILIAR = 0.85  # of the letters
_GRAMMAR_SHARE = 0.25  # of the words
_GRAMMAR = frozenset(  # common in English, and seldom a word of another language
    re.findall(
        r"\w+",
        "the and my your you it this that there they with from what how why when where which have would could should"
        " can does did not been about isn didn doesn hasn haven wasn",
    )
)
_SAMPLE = 1000  # characters
_CODE_MARK = re.compile(r"[0-9@_/\\]")  # of an address, a code or a path
_LETTERS = re.compile(r"[^\W\d_]+")
_HAN = "Chinese or Japanese"


@cache
def script(letter: str) -> str:
    name = unicodedata.name(letter, "UNKNOWN").replace("-", " ").split()[0].title()
    return _HAN if name in ("Cjk", "Hiragana", "Katakana") else "accented Latin" if name == "Latin" else name


def unread_script(text: str, scripts: Collection[str] = ()) -> str | None:
    """The script of a text that is over a third outside ASCII and `scripts`. A Chinese character counts as three."""
    if text.isascii():
        return None
    letters = [letter for letter in unicodedata.normalize("NFKC", text) if letter.isalpha()]
    unread = Counter(script(x) for x in letters if not x.isascii() and script(x) not in scripts)
    extra = 2 * unread[_HAN]
    count, total = unread.total() + extra, len(letters) + extra
    alone = count == 1 < total  # a symbol, as in 10 μg
    return unread.most_common(1)[0][0] if 3 * count > total and not alone else None


def language(
    text: str, expected: Collection[str] = (), lead: float | None = None, english: Collection[str] = ()
) -> str:
    """An ISO 639 code: English unless another language clearly leads, and a rare one only if it leads by far.

    A language is rare unless the multilingual encoder reads it, or it is `expected`. A text that is nearly all in the
    vocabulary `english` is English, whatever its letters suggest: "flat tyre" looks Albanian.
    """
    words = _words(text[:_SAMPLE])
    spelt = _LETTERS.findall(words.lower())
    if not unread_script(text) and _plainly_english(spelt, english):
        return ENGLISH
    scores = {code: score for code, score in py3langid.rank(words) if code not in _NOT_FOREIGN}  # the best first
    if unread_script(text):
        scores[ENGLISH] = scores.pop(ENGLISH) - math.inf  # now the last
    best = next(iter(scores))
    common = next(code for code in scores if code in MULTILINGUAL_LANGUAGES or code in expected)
    found = best if scores[best] - scores[common] > _RARE_LEAD else common
    lead = lead or (_LEAD if len(words.split()) > 2 else _SHORT_LEAD)
    return str(found) if scores[found] - scores[ENGLISH] > lead else ENGLISH


def _plainly_english(words: list[str], vocabulary: Collection[str]) -> bool:
    """Spares most English texts the language model, which takes a third of a second to load."""
    if sum([len(word) for word in words if word in vocabulary]) >= _FAMILIAR * sum(map(len, words)):
        return True
    grammar = [word for word in words if word in _GRAMMAR]
    return len(set(grammar)) > 1 and len(grammar) >= _GRAMMAR_SHARE * len(words)


def _words(text: str) -> str:
    """Without codes, and without symbols from outside ASCII. Most texts have neither."""
    words = text.split()
    if _CODE_MARK.search(text):
        words = [word for word in words if not (word.isascii() and _CODE_MARK.search(word))]
    text = " ".join(words)
    if text.isascii():
        return text
    return "".join(x if x.isascii() or unicodedata.category(x)[0] in "LM" else " " for x in text)


def class_languages(texts: Sequence[str], labels: Iterable[Any], english: Collection[str]) -> set[str]:
    """The language of each class's texts together, which shows even where each is a word or two."""
    openings = defaultdict(list)
    for text, label in zip(texts, labels, strict=False):
        openings[label].append(text[: _SAMPLE // 10])
    return {language(" ".join(dict.fromkeys(parts)), english=english) for parts in openings.values()}
