"""The spellings of one person's name, which need no look at the faces."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

import pandas as pd

from facebench.datasets.labelling.values import as_number

AUTO, NOBODY = "auto", "none"  # values of dataset.subject that name no column
_WORD = re.compile(r"\A-\d+\Z|\d+|[^\W\d_]+|[^\w\s.,-]")


def one_spelling(table: pd.DataFrame) -> pd.DataFrame:
    """The table with each `subject` under one name: 7 is 007, and Ann_Lee is `ann lee`."""
    counts = Counter(names := table["subject"].tolist())
    keys = {name: spelling_key(name) for name in counts}
    if len(set(keys.values())) == len(keys):
        return table
    ranked = sorted(counts, key=lambda name: (counts[name], len(name), name))
    usual = {keys[name]: name for name in ranked}
    return table.assign(subject=[usual[keys[name]] for name in names])


@lru_cache(maxsize=2**16)
def spelling_key(name: str) -> tuple[str, ...]:
    """What all the spellings of one name share: its words and numbers."""
    words = _WORD.findall(as_number(name))
    return tuple(map(as_number, words)) or (name,)


def across_classes(people: Iterable[str], classes: Iterable[str]) -> list[str]:
    """Each person under one name: sad/ann_sad is happy/ann_happy, and sad/1 is happy/001."""
    pairs = list(zip(people, classes, strict=True))
    bare = {pair: _without_word(*pair) for pair in dict.fromkeys(pairs)}
    alike: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for pair, name in bare.items():
        alike[as_number(name)].append(pair)
    names: dict[tuple[str, str], str] = {}
    for group in alike.values():
        # Two folders of one class are two people, however alike their names.
        if len({kind for _, kind in group}) == len(group) and len({n for n, _ in group}) > 1:
            names |= dict.fromkeys(group, bare[group[0]])
    return [names.get(pair, pair[0]) for pair in pairs]


def _without_word(name: str, word: str) -> str:
    end = rf"^{re.escape(word)}[ _.-]+|[ _.-]+{re.escape(word)}$"
    return re.sub(end, "", name, flags=re.IGNORECASE) or name
