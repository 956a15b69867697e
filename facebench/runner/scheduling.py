"""Turning fits into jobs: share what can be shared, and skip what is cached."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from facebench.cache import Cache, Entry
from facebench.datasets.faces import Faces
from facebench.folds import Splits
from facebench.models.component import Chain
from facebench.models.features import Training
from facebench.models.model import FusedModel, Model
from facebench.runner.executors import Executor, Work
from facebench.runner.jobs import BasisJob, Job
from facebench.runner.keys import Keys
from facebench.runner.partners import Partners
from facebench.runner.plan import Plan
from facebench.runner.workspace import Representation
from facebench.types import Ints, Progress

MOST_IMAGES_IN_A_GRAM = 8000  # 512 MB
MOST_MODELS_IN_A_JOB = 16  # a job holds all of its models at once, and is cached only when it ends


class Fit(NamedTuple):
    """One model in one split, or with no split its basis on all images."""

    model: Model
    splits: Splits
    split: int | None
    is_inner: bool = False  # part of `select`, which meets no conditions


def shares_gram(model: Model, faces: Faces, splits: Splits) -> bool:
    """Whether the images' inner products are worth computing once, for all folds."""
    return (
        model.method.traits.uses_gram
        and faces.background is None
        and len(splits.test) > 2
        and len(faces.images) <= min(faces.images[0].size, MOST_IMAGES_IN_A_GRAM)
    )


class Scheduler:
    def __init__(self, plan: Plan, executor: Executor, cache: Cache, progress: Progress) -> None:
        self.plan, self.executor, self.cache, self.progress = plan, executor, cache, progress
        self.computed = self.reused = 0
        self.keys, self.partners = Keys(), Partners(plan)
        self._sides: dict[tuple[object, ...], tuple[Ints, Training, Ints]] = {}

    def evaluate(self, fits: Sequence[Fit], activity: str) -> list[Entry]:
        """Each fit's entry. Each is cached as it finishes, so that a stopped run can go on."""
        entries: dict[int, Entry] = {}
        keys: dict[int, str] = {}
        jobs: dict[str, Job | BasisJob] = {}
        members: dict[str, list[int]] = defaultdict(list)
        sharing: Counter[str] = Counter()
        for position, fit in enumerate(fits):
            key, is_stable = self.keys.of(job := self.job(fit))
            if is_stable:
                keys[position] = key
                if (entry := self.cache.get("jobs", key)) is not None:
                    entries[position] = entry
                    continue
            model = fit.model
            if isinstance(job, Job) and not (model.decides_itself or model.method.traits.per_image):
                method_alone = Model(model.size, model.preprocess, model.method, None)
                key, _ = self.keys.of(replace(job, models=(method_alone,)))
            name = f"{key} {sharing[key] // MOST_MODELS_IN_A_JOB}"
            sharing[key] += 1
            jobs[name] = replace(job, models=(*jobs[name].models, model)) if name in jobs else job
            members[name].append(position)
        self.reused += len(entries)
        self.computed += len(fits) - len(entries)

        # Jobs on one matrix go together, so that it can be freed; within them, the slow ones lead.
        matrices = dict.fromkeys(job.representation.key for job in jobs.values())
        rank = {key: index for index, key in enumerate(matrices)}

        def turn(name: str) -> tuple[int, bool]:
            job = jobs[name]
            return rank[job.representation.key], not isinstance(job.models[0], FusedModel)

        order, faces = sorted(jobs, key=turn), self.plan.faces
        work: list[Work] = [(jobs[k], faces[jobs[k].models[0].size].unlabelled) for k in order]
        for index, made in self.executor.run(work) if work else ():
            for position, entry in zip(members[order[index]], made, strict=True):
                entries[position] = entry
                if position in keys:
                    self.cache.put("jobs", keys[position], entry)
            self.progress(activity, len(entries), len(fits))
        return [entries[position] for position in range(len(fits))]

    def job(self, fit: Fit) -> Job | BasisJob:
        plan, model, faces = self.plan, fit.model, self.plan.faces[fit.model.size]
        train, training, test = self._sides_of(fit)
        common = (
            (model,),
            self._representation(fit, ()),
            train,
            training,
            shares_gram(model, faces, fit.splits),
        )
        if fit.split is None:
            return BasisJob(*common)
        chains = [()] if fit.is_inner else plan.experiment.conditions.values()
        conditions = tuple(self._representation(fit, changes) for changes in chains)
        keeps_scores = not fit.is_inner or plan.objective.measures[0].needs_scores
        readout = plan.objective.readout(fit.splits, fit.split)
        return Job(*common, test, conditions, readout, keeps_scores, len(fit.splits.test) == 1)

    def _sides_of(self, fit: Fit) -> tuple[Ints, Training, Ints]:
        """The training images, what is known of them, and the test images. Models share these."""
        plan, (model, splits, split, _) = self.plan, fit
        if (name := (splits, split, model.prior_label, model.size)) not in self._sides:
            train = np.ones(len(plan.table), bool) if split is None else splits.train[split]
            test = ~train if split is None else splits.test[split]
            training = Training(
                plan.objective.y[train],
                plan.priors[model.prior_label][train],
                None if plan.groups is None else plan.groups[train],
                plan.faces[model.size].images.shape[1:],
                splits.seed,
            )
            self._sides[name] = np.flatnonzero(train), training, np.flatnonzero(test)
        return self._sides[name]

    def _representation(self, fit: Fit, changes: Chain) -> Representation:
        model = fit.model
        first = model.method.links[0]
        descriptor = first if first.traits.per_image else None
        is_random = changes or (descriptor and "random_state" in descriptor.parameters)
        is_random = is_random or any("rng" in step.parameters for step in model.preprocess)
        source, seed = (
            self.plan.faces[model.size].unlabelled.key,
            fit.splits.seed if is_random else 0,
        )
        partners = self.partners.of(changes, model.preprocess, fit.splits, fit.split)
        unkeyed = Representation(source, changes, model.preprocess, descriptor, seed, partners)
        unkeyed = replace(unkeyed, landmarks=first.traits.reads_landmarks)
        key, is_stable = self.keys.of(unkeyed)
        return replace(unkeyed, key=key, is_cacheable=is_stable)
