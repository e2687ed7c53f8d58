"""User names: any sensible text, in one spelling."""

import unicodedata
from collections.abc import Iterable

from edgevoice.errors import EdgevoiceError

LONGEST_NAME = 64
# Persian, the Indic scripts and emoji need these two; other invisible characters could disguise a name.
_JOINERS = "\u200c\u200d"
_UNSEEN = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def user_name(text: str) -> str:
    """The spelling under which a name is stored, however the keyboard composed it."""
    name = unicodedata.normalize("NFC", text).strip()
    if not name.strip(_JOINERS):
        raise EdgevoiceError("a user name cannot be empty")
    if len(name) > LONGEST_NAME:
        raise EdgevoiceError(f"a user name has at most {LONGEST_NAME} characters, not {len(name)}")
    if printable(name) != name:
        raise EdgevoiceError(f"the user name {name!r} holds a control or invisible character")
    return " ".join(name.split())


def name_key(name: str) -> str:
    """Equal for all spellings of one user. Whatever matches names does so by this."""
    return name.casefold()


def strangers_in(names: Iterable[str], enrolled: Iterable[str]) -> list[str]:
    """The names that fit no user."""
    keys = set(map(name_key, enrolled))
    return sorted(name for name in names if name_key(name) not in keys)


def printable(text: str) -> str:
    """Escape whatever a terminal would obey or hide."""
    return "".join(
        ascii(letter)[1:-1] if unicodedata.category(letter) in _UNSEEN and letter not in _JOINERS else letter
        for letter in text
    )


def suggestion(word: str, known: Iterable[str]) -> str:
    """A clause to end a message about an unknown word, or nothing if no known word is like it."""
    from difflib import get_close_matches

    folded = {name.casefold(): name for name in known}
    close = get_close_matches(word[: 2 * LONGEST_NAME].casefold(), folded, n=1)
    return f"; did you mean {folded[close[0]]!r}?" if close else ""
