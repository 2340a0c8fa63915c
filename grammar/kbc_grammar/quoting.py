"""Names and values as the grammar reads them back."""

import json
import re

_ENGLISH = {"if", "then", "else", "and", "or", "not", "in", "hit", "table", "missing", "-", "?"}
KEYWORDS = frozenset(_ENGLISH | {"如果", "则", "否则", "且", "或", "非", "属于"})
_BARE = re.compile(r"[\w+\-./%&@$*]+")


def quote(text: str) -> str:
    """`text` bare if it is one plain word, and otherwise in double quotes with JSON's escapes."""
    if _BARE.fullmatch(text) and "--" not in text and ".." not in text and text.casefold() not in KEYWORDS:
        return text
    escaped = (json.dumps(char)[1:-1] if char in '"\\' or not char.isprintable() else char for char in text)
    return '"' + "".join(escaped) + '"'
