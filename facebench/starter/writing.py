"""A proposal as a commented config. Nothing that exists is overwritten."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from facebench.errors import InputError
from facebench.files import check_parents, write_whole
from facebench.starter.proposal import Proposal
from facebench.system import path_to_write
from facebench.text import printable, spreadsheet_text

_PLAIN = re.compile(
    r"(?!(?i:null|none|true|false|yes|no|on|off)$)([A-Za-z][\w./-]*|\d+x\d+)", re.ASCII
)
_COMMENT_COLUMN = 40
_COMMENTS = {
    "name": "a known set, whose names give its labels",
    "path": "paths start at this file's folder",
    "pattern": "columns read from the end of each path",
    "table": "the labels",
    "subject": "the column that says who is who",
    "where": "the rest have no label, or too few images",
    "eyes": "faces are aligned by these: auto, a table or none",
    "landmarks": "for the methods shape, texture and appearance",
    "size": "width x height",
}
_TASKS = {
    "classification": (
        "the answer is a class",
        "nearest",
        "the class of the nearest training image",
    ),
    "regression": ("the answer is a number", "ridge", "least squares; training sets its penalty"),
}


def default_config(place: Path) -> Path:
    name = Path(os.path.abspath(place))  # noqa: PTH100 - keeps links as written
    stem = name.name if name.is_dir() else name.stem
    # The stem names the run's folder too.
    stem = re.sub(r"[^\w-]+", "_", stem).strip("_-")[:50]
    return Path(f"{stem or 'faces'}.yaml")


def check_new(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is left alone. Name a new file with --out.")
    check_parents(path, "the config")


def write_proposal(proposal: Proposal, config: Path) -> list[Path]:
    """Write the config, and a label table beside it if it needs one. Returns the files."""
    dataset, texts = dict(proposal.dataset), {}
    if proposal.table is not None:
        table = config.with_name(f"{config.stem}_labels.csv")
        check_new(table)
        dataset["table"] = [*dataset.get("table", ()), table]
        cells = proposal.table.map(spreadsheet_text)
        texts[table] = "\ufeff" + cells.to_csv(index=False, lineterminator="\n")  # for Excel
    texts[config] = _config_text(proposal, dataset, config.parent)
    for path, text in texts.items():
        write_whole(path, text.encode())
    return list(reversed(texts))


def _config_text(proposal: Proposal, dataset: dict[str, Any], folder: Path) -> str:
    lines = ["# Written by facebench init, which saw:"]
    lines += [f"#   {_one_line(line)}" for line in (*proposal.seen, *proposal.cautions)]
    lines.append("dataset:")
    for key, comment in _COMMENTS.items():
        if key in dataset:
            value = dataset[key]
            if key == "table":
                value = [path_to_write(folder, path) for path in value] if value[1:] else value[0]
            value = path_to_write(folder, value) if isinstance(value, Path) else value
            lines.append(_line(f"  {key}", value, comment))
    first, *more = proposal.labels
    others = f"; or {', '.join(proposal.other_labels)}" if proposal.other_labels else ""
    what = "a run for each" if more else "what to predict"
    if pairs := proposal.folds.key.get("pairs"):
        lines += [
            _line("label", first, "who is who"),
            _line("task", "verification", "do two images show one person?"),
            _line("method", proposal.methods, "a pair is scored by the distance of its features"),
            _line("folds", {"pairs": path_to_write(folder, pairs)}, proposal.folds.why),
        ]
        return "\n".join(lines) + "\n"
    answer, classifier, gloss = _TASKS[proposal.task]
    lines += [
        _line("label", proposal.labels if more else first, what + others),
        _line("task", proposal.task, answer),
        _line("method", proposal.methods, "pca and wpca give a curve over their components"),
        _line("classifier", classifier, gloss),
        _line("folds", proposal.folds.key, proposal.folds.why),
    ]
    return "\n".join(lines) + "\n"


def _line(key: str, value: object, comment: str) -> str:
    return f"{f'{key}: {_flow(value)}':{_COMMENT_COLUMN}} # {_one_line(comment)}"


def _flow(value: object) -> str:
    """YAML on one line. Text is quoted unless it can only be read as that text."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if not isinstance(value, str) or _PLAIN.fullmatch(value):
        return str(value)
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=2**31).strip()


def _one_line(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in printable(text))
