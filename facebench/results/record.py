"""A Run taken apart into a description and named arrays, and put together again."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from facebench.datasets.faces import About
from facebench.decisions import Variant
from facebench.folds import Splits
from facebench.results.model import Basis, Run, Walk
from facebench.series import Condition, Series
from facebench.types import Array


def describe(run: Run) -> dict[str, Any]:
    return {
        "name": run.name,
        **run.provenance,
        "dataset": asdict(run.about),
        "task": run.task,
        "label": run.label,
        "classes": run.classes,
        "shape": run.shape,
        "colour": run.colour,
        "report_by": run.report_by,
        "also_by": run.also_by,
        "development": run.development,
        "no_face": run.no_face,
        "notes": run.notes,
        "folds": [
            {
                "name": splits.name,
                "kind": splits.kind,
                "repeats": splits.repeats,
                "seed": splits.seed,
                "factors": splits.factors,
                "people_in_training": run.people_in_training(splits.name),
            }
            for splits in run.splits.values()
        ],
        "bases": [{"method": basis.method, "settings": basis.settings} for basis in run.bases],
        "walks": [{k: v for k, v in vars(walk).items() if k != "faces"} for walk in run.walks],
        "series": [
            {
                "folds": series.folds,
                "method": series.method,
                "classifier": series.classifier,
                "title": series.title,
                "factors": series.factors,
                "settings": series.settings,
                "condition": asdict(series.condition),
                "variants": " ".join(f"{kind}:{value}" for kind, value in series.variants),
                "scored": series.scored,
                "choices": series.choices,
                "summaries": [list(summary) for summary in series.summaries],
            }
            for series in run.series
        ],
    }


def trial_arrays(run: Run) -> dict[str, Any]:
    trials: dict[str, Any] = {}
    for index, splits in enumerate(run.splits.values()):
        trials[f"folds{index}_train"] = np.packbits(splits.train, axis=1)
        trials[f"folds{index}_test"] = np.packbits(splits.test, axis=1)
        if splits.pairs is not None:
            trials[f"folds{index}_pairs"] = splits.pairs.astype(np.int32)
    for index, series in enumerate(run.series):
        trials[f"series{index}_predicted"] = series.predicted
        trials[f"series{index}_scores"] = series.scores
        for split, summary in enumerate(series.summaries):
            trials |= {f"series{index}_split{split}_{key}": v for key, v in summary.items()}
    return trials


def learnt_arrays(run: Run) -> dict[str, Any]:
    learnt: dict[str, Any] = {"mean_face": run.mean_face}
    for index, basis in enumerate(run.bases):
        for part in ("variance", "components", "weights", "mean", "modes"):
            learnt[f"basis{index}_{part}"] = getattr(basis, part)
    learnt |= {f"walk{index}": walk.faces for index, walk in enumerate(run.walks)}
    return {name: array for name, array in learnt.items() if array is not None}


def assembled(
    record: dict[str, Any],
    config: dict[str, Any],
    images: pd.DataFrame,
    trials: dict[str, Array],
    learnt: dict[str, Array],
) -> Run:
    def mask(name: str) -> Array:
        return np.unpackbits(trials[name], axis=1, count=len(images)).astype(bool)

    by_name = {
        entry["name"]: Splits(
            entry["name"],
            entry["kind"],
            mask(f"folds{index}_train"),
            mask(f"folds{index}_test"),
            entry["repeats"],
            entry["seed"],
            tuple(map(tuple, entry["factors"])),
            pairs=trials[f"folds{index}_pairs"] if entry["kind"] == "pairs" else None,
        )
        for index, entry in enumerate(record["folds"])
    }
    series = tuple(
        Series(
            splits=by_name[entry["folds"]],
            method=entry["method"],
            classifier=entry["classifier"],
            title=entry.get("title", ""),
            factors=tuple(map(tuple, entry["factors"])),
            condition=Condition(**entry["condition"]),
            variants=tuple(map(_variant, entry["variants"].split())),
            predicted=trials[f"series{index}_predicted"],
            scores=trials[f"series{index}_scores"],
            scored=entry["scored"],
            choices=tuple(entry["choices"]),
            summaries=tuple(
                {key: trials[f"series{index}_split{split}_{key}"] for key in keys}
                for split, keys in enumerate(entry.get("summaries", ()))
            ),
        )
        for index, entry in enumerate(record["series"])
    )
    bases = tuple(
        Basis(
            entry["method"],
            entry["settings"],
            learnt[f"basis{index}_variance"],
            learnt.get(f"basis{index}_components"),
            learnt.get(f"basis{index}_weights"),
            learnt.get(f"basis{index}_mean"),
            learnt.get(f"basis{index}_modes"),
        )
        for index, entry in enumerate(record["bases"])
    )
    provenance = ("fingerprint", "seed", "versions", "timings", "command")
    return Run(
        name=record["name"],
        config=config,
        task=record["task"],
        about=About(**{**record["dataset"], "notes": tuple(record["dataset"]["notes"])}),
        label=record["label"],
        classes=tuple(record["classes"]),
        shape=tuple(record["shape"]),
        colour=record.get("colour", False),
        images=images,
        splits=by_name,
        series=series,
        bases=bases,
        walks=tuple(
            Walk(**entry | {"stops": tuple(entry["stops"])}, faces=learnt[f"walk{index}"])
            for index, entry in enumerate(record.get("walks", ()))
        ),
        mean_face=learnt.get("mean_face"),
        report_by=record["report_by"],
        also_by=tuple(record.get("also_by", ())),
        development=tuple(record["development"]),
        no_face=tuple(record["no_face"]),
        notes=tuple(record["notes"]),
        provenance={key: record[key] for key in provenance if key in record},
    )


def _variant(text: str) -> Variant:
    kind, value = text.split(":")
    return Variant(kind, int(value) if value.isdigit() else value)  # type: ignore[arg-type]
