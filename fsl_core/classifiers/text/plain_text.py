"""What an encoder should read of a message: plain letters, emoji by name, and no e-mail footer."""

import re
import unicodedata
from functools import cache
from typing import Any

import emoji
import pandas as pd

from fsl_core.errors import UnusableError
from fsl_core.files import fingerprint

MOST_CHARACTERS = 100_000

# Styles that Unicode's own normalisation leaves alone, or turns into "(a)".
_STYLED = re.compile(
    r"(?:(?:PARENTHESIZED|NEGATIVE CIRCLED|NEGATIVE SQUARED) LATIN \w+ LETTER|LATIN LETTER SMALL CAPITAL) (\w)"
)
_JOINERS = "\u200c\u200d"  # invisible, but part of Persian spelling and of emoji
_STROKES = re.compile("[\u0332-\u0338]")  # underlines and strikes through a letter
# A name says what an emoji looks like, as in "face with steam from nose". These say what it means.
_FEELINGS = {
    "happy": "😀😃😄😁😆😊🙂☺😌😎😇😋🤗😺😸🥳🎉🎊🤩✨",
    "amused": "😂🤣😹😜😝😛🤪😉",
    "loving": "😍🥰😘😻❤♥🧡💛💚💙💜💕💖💗💓💞💘",
    "pleased": "👍👌👏🙌💪💯✅🙏⭐🌟🏆",
    "sad": "😢😭😞😔😥😿🙁☹😟🥺💔😓",
    "angry": "😠😡🤬😤👿💢😾🖕",
    "annoyed": "👎🙄😒😑😩😫😖😣🤦❌",
    "disgusted": "🤮🤢💩",
    "afraid": "😨😰😱😧😬",
    "surprised": "😮😯😲😳🤯",
    "confused": "😕🤔🤷",
}
_FEELING = {symbol: feeling for feeling, symbols in _FEELINGS.items() for symbol in symbols}
_SKIN_TONE = re.compile(r"_(?:medium-)?(?:light|medium|dark)_skin_tone")

_SIGN_OFF = re.compile(
    r"(?:(?:with )?(?:(?:kind|kindest|best|warm|warmest|many) )?(?:regards|wishes|thanks)|thanks (?:and|&) regards"
    r"|thank you|cheers|best|(?:yours )?(?:sincerely|faithfully)|(?:sent from|get outlook for) [\w ]{2,30}|--"
    r"|(?:mit )?(?:freundlichen?|viele|beste) grü(?:ß|ss)en?|(?:un saludo|saludos)(?: cordial(?:es)?)?|atentamente"
    r"|(?:bien )?cordialement|cordiali saluti|atenciosamente|met vriendelijke groet(?:en)?)[,.!]?",
    re.IGNORECASE,
)
_DISCLAIMER = re.compile(
    r"(?:disclaimer|confidentiality notice)\s*:|(?:this|the (?:information|contents?) [\w ]{2,20} this) "
    r"(?:e-?mail|message|communication)\b.{0,120}\b(?:confidential|privileged|intended (?:solely|only))",
    re.IGNORECASE,
)
_POSTSCRIPT = re.compile(r"p\.? ?s\b", re.IGNORECASE)
_LEAST_BODY, _SIGNATURE_WORDS = 12, 6  # characters before a footer; words in a line of a name, title or address


def checked_text(source: Any, name: str) -> str:
    """`name` says which text it is, for the error."""
    if not isinstance(source, str):
        status = "empty" if pd.isna(source) is True else "not text"
        raise UnusableError(f"{name} is {repr(source)[:40]}, not a string with words", status)
    if len(source) > MOST_CHARACTERS:
        raise UnusableError(f"{name} passes the limit of {MOST_CHARACTERS:,} characters", "too long")
    text = source.encode(errors="ignore").decode()  # without half an emoji
    if not text.strip():
        raise UnusableError(f"{name} is {source[:40]!r}, not a string with words", "blank" if source else "empty")
    return text


def plain_text(source: Any, name: str) -> str:
    text = checked_text(source, name)
    if _is_garbled(text):
        raise UnusableError(f"{name}, {text[:40]!r}, is garbled: it was decoded with the wrong encoding", "damaged")
    if not (text := _plain_letters(text)).replace("\u200c", "").replace("\u200d", "").strip():
        raise UnusableError(f"{name} has no visible characters", "blank")
    return _without_footer(text)


def identity(text: str) -> int:
    """Equal for copies of a text, whatever their capitals, spaces or final stop."""
    return int(fingerprint(" ".join(text.casefold().split()).rstrip(".! ") or text), 16)


def _is_garbled(text: str) -> bool:
    """Another alphabet that is decoded wrongly looks like ÎÒµÄ×ÔÐÐ, or like a row of U+FFFD."""
    odd = 0 if text.isascii() else len(re.findall("[\x80-\x9f\xa1-\xff\ufffd]", text))
    return not text.strip("\ufffd ") or (odd > 3 and odd > 0.6 * len("".join(text.split())))


@cache
def _plain_character(character: str) -> str:
    if styled := _STYLED.fullmatch(unicodedata.name(character, "")):
        return styled[1].lower()
    unseen = unicodedata.category(character) in ("Cc", "Cf")  # controls, soft hyphens and marks of direction
    return "" if character in "©®™" or (unseen and not character.isspace() and character not in _JOINERS) else character


def _plain_letters(text: str) -> str:
    """𝓢𝓽𝔂𝓵𝓮𝓭 and full-width letters become plain ones, and what cannot be seen is dropped."""
    if text.isascii() and text.isprintable():
        return text
    return _STROKES.sub("", unicodedata.normalize("NFKC", "".join(map(_plain_character, text))))


def with_emoji_named(text: str) -> str:
    """Encoders have no token for most emoji. Each is named once, so that a row of them does not drown the words."""
    named = set[str]()

    def name(symbol: str, facts: dict[str, str]) -> str:
        words = _SKIN_TONE.sub("", facts["en"]).strip(":").replace("_", " ")
        if words in named:
            return " "
        named.add(words)
        feeling = _FEELING.get(symbol[0])
        return f" {words}, feeling {feeling} " if feeling else f" {words} "

    return text if text.isascii() else emoji.replace_emoji(text, name)


def _is_signature(line: str) -> bool:
    """A name, a title or an address. Words in lower case, or a question, show that the message goes on."""
    words = line.split()
    lower_case = sum(word.strip(".,!").isalpha() and word.islower() for word in words)
    return len(words) <= _SIGNATURE_WORDS and lower_case < 2 and "?" not in line and not _POSTSCRIPT.match(line)


def _without_footer(text: str) -> str:
    """Drops a legal notice, and a sign-off with the name and address under it. Sentences and postscripts stay."""
    if "\n" not in text:
        return text
    kept, body, signed, legal = list[str](), 0, False, False
    for line in text.split("\n"):
        words, late = line.strip(), body >= _LEAST_BODY
        legal = bool(words) and (legal or (late and bool(_DISCLAIMER.match(words))))  # to the end of its paragraph
        if late and _SIGN_OFF.fullmatch(words):
            signed = True
        elif not legal and not (signed and _is_signature(words)):
            kept.append(line)
            body += len(words)
    return "\n".join(kept)
