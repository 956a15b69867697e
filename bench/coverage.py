"""Do 95% intervals cover, are equal methods called equal, and are real gaps found?

A seeded simulation. Each study draws new people, with eight generated features an image, and puts
them through facebench's own folds, PCA and classifiers. Further studies are drawn from the FEI
faces. docs/statistics.md reports the output.
"""

import argparse
import sys
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd
from fei_studies import LABELS, SAMPLES, fei_features, simulate_faces
from threadpoolctl import threadpool_limits

from facebench.analysis.differences import ALPHA, contrast, family
from facebench.classifiers.lbnc import LinearBayesClassifier
from facebench.classifiers.nearest import Nearest
from facebench.folds import fixed_split, given_folds, k_fold
from facebench.methods.pca import PCA
from facebench.objectives.intervals import rate_interval
from facebench.objectives.trials import Trials

FEATURES, COMPONENTS = 8, 6
LEAST_COVERAGE, MOST_FALSE = 93, 6
# Power is for true gaps of GAP or more. The hardest, under NARROW_GAP, must meet the aims too.
GAP, NARROW_GAP = 0.08, 0.11
LEAST_POWER = {"one pair": 50, "all pairs": 10}
PEOPLE = (40, 200)
FAMILIES = (10, 41)
LEVELS = ("chance", "middling", "near-perfect")
CLASSIFIERS = {"nearest": Nearest, "lbnc": LinearBayesClassifier}


@dataclass(frozen=True)
class Protocol:
    name: str
    label: str  # "attribute" (one class a person), "expression" (both) or "identity"
    folds: str
    shots: tuple[int, ...] = (2,)  # images a person, dealt in turn
    repeats: int = 1


PROTOCOLS = (
    Protocol("5 folds", "attribute", "people"),
    Protocol("10 folds", "attribute", "people10"),
    Protocol("one image", "attribute", "people", (1,)),
    Protocol("ten images", "attribute", "people", (10,)),
    Protocol("unequal images", "attribute", "people", (1, 1, 1, 2, 10)),
    Protocol("3 repeats", "attribute", "people", repeats=3),
    Protocol("2 given folds", "expression", "given"),
    Protocol("folds by image", "attribute", "images"),
    Protocol("fixed split", "attribute", "fixed"),
    Protocol("identity, 3 folds", "identity", "images", (3,)),
    Protocol("identity, fixed split", "identity", "fixed", (5,)),
)


def lay_out(protocol, n_people):
    """The people, labels and folds that all studies of a setting share."""
    shots = np.resize(protocol.shots, n_people)
    person = np.repeat(np.arange(n_people), shots)
    shot = np.concatenate([np.arange(count) for count in shots])
    y = {"attribute": person % 2, "expression": shot % 2, "identity": person}[protocol.label]
    first = shot < 2 if protocol.label == "identity" else person < n_people // 2
    table = pd.DataFrame({"half": np.where(first, "first", "second")})
    if protocol.folds == "given":
        design = given_folds("", table, "half")
    elif protocol.folds == "fixed":
        design = fixed_split("", table, {"half": ["first"]})
    else:
        unit = np.arange(len(y)) if protocol.folds == "images" else person
        k = 3 if protocol.label == "identity" else 10 if protocol.folds == "people10" else 5
        design = k_fold("", y, unit, k, protocol.repeats)
    return Trials(design, person, protocol.label == "identity"), y


def draw(protocol, level, y, person, rng):
    """Features (2, images, FEATURES) for two equally good methods that see much the same."""

    def correlated(rows):
        noise = rng.normal(size=(3, rows, FEATURES))
        return (0.8**0.5) * noise[0] + (0.2**0.5) * noise[1:]

    of_person, of_image = correlated(person.max() + 1)[:, person], correlated(len(person))
    strength = LEVELS.index(level)
    if protocol.label == "identity":
        steadiness = rng.lognormal(0, 0.4, (person.max() + 1, 1))[person]
        return (0, 2.5, 7)[strength] * of_person + steadiness * of_image
    features = 0.8 * of_person + 0.6 * of_image
    features[..., 0] += (0, 1.8, 4.4)[strength] * y
    return features


def answer(design, X, y):
    """Each classifier's answers to the design's trials."""
    answers = {name: [] for name in CLASSIFIERS}
    for train, test in zip(design.train, design.test, strict=True):
        pca = PCA(COMPONENTS)
        gallery, probes = pca.fit_transform(X[train]), pca.transform(X[test])
        for name, classifier in CLASSIFIERS.items():
            answers[name].append(classifier().fit(gallery, y[train]).predict(probes))
    return [np.concatenate(parts) for parts in answers.values()]


def simulate(protocol, n_people, level, studies, seed):
    """A row of rates for each classifier, over that many studies."""
    trials, y = lay_out(protocol, n_people)
    rng = np.random.default_rng([seed, PROTOCOLS.index(protocol), n_people, LEVELS.index(level)])
    correct = []
    for _ in range(studies):
        methods = draw(protocol, level, y, trials.people, rng)
        answers = np.array([answer(trials.splits, X, y) for X in methods])
        correct.append(trials.totals(answers[..., trials.index] == y[trials.image]))
    setting = {"protocol": protocol.name, "people": n_people, "level": level}
    for name, totals in zip(CLASSIFIERS, np.moveaxis(correct, 2, 0), strict=True):
        yield {**setting, "classifier": name, **rates(trials, totals, rng)}


def rates(trials, correct, rng):
    """How intervals and tests fare on each person's hits (studies, 2 equal methods, people)."""
    accuracy = correct.sum(axis=-1) / len(trials.index)
    # Studies are independent, so their mean estimates what the method scores on average.
    truth = accuracy.mean()
    low, high = rate_interval(trials, correct)
    *_, p, _ = contrast(trials, correct[:, 0] - correct[:, 1])
    return {
        "accuracy": truth,
        "covered": np.mean((low <= truth) & (truth <= high)),
        "width": np.mean(high - low),
        # What someone who knew the spread of results would need.
        "ideal width": 2 * np.quantile(np.abs(accuracy - truth), 0.95),
        "2 methods": np.mean(p < ALPHA),
        **{f"{size} methods": false_winners(trials, correct[:, 0], size, rng) for size in FAMILIES},
    }


def false_winners(trials, correct, size, rng):
    """How often the best of `size` equal methods is found to beat any of the others."""
    found, searched = [], list(combinations(range(size), 2))
    for _ in correct:
        totals = rng.choice(correct, size, replace=False)
        best = totals.sum(axis=1).argmax()
        pairs = [(other, best) for other in range(size) if other != best]
        found.append(any(one.p_adjusted < ALPHA for one in family(trials, totals, pairs, searched)))
    return np.mean(found)


def power(trials, correct):
    """How intervals and tests fare on each person's hits (studies, unequal methods, people).

    No two real methods are just equal, so a false difference is an interval that misses the true
    gap: of one pair, or of any among all pairs.
    """
    truth = correct.sum(axis=-1).mean(axis=0) / len(trials.index)
    low, high = rate_interval(trials, correct)
    row = {"covered": np.mean((low <= truth) & (truth <= high))}
    pairs = list(combinations(np.argsort(-truth), 2))
    better, worse = np.transpose(pairs)
    gap = truth[better] - truth[worse]
    tests = {
        "one pair": contrast(trials, correct[:, better] - correct[:, worse]),
        "all pairs": np.moveaxis([family(trials, totals, pairs) for totals in correct], 2, 0),
    }
    for name, (_, low, high, _, _, detectable) in tests.items():
        missed = (gap < low) | (high < gap)
        row[f"false, {name}"] = np.mean(missed if name == "one pair" else missed.any(axis=1))
        chosen = {
            "power": gap >= GAP,
            "narrow": (gap >= GAP) & (gap < NARROW_GAP),
            "at detectable": np.abs(gap / detectable.mean(axis=0) - 1) < 0.1,
        }
        row |= {f"{key}, {name}": np.mean(low[:, on] > 0) for key, on in chosen.items() if on.any()}
    return row


def summarise(table, by):
    means = table.groupby(by, sort=False).mean(numeric_only=True)
    return (100 * means.drop(columns="people", errors="ignore")).round(1)


def on_generated_features(protocols, studies, seed):
    """Print the rates, and say whether they meet the aims."""
    table = pd.DataFrame(
        row
        for setting in product(protocols, PEOPLE, LEVELS)
        for row in simulate(*setting, studies, seed)
    )
    summaries = [summarise(table, by) for by in (["level", "people", "classifier"], "protocol")]
    tests = [name for name in table if name.endswith("methods")]
    print("Under 'methods' is how often equally good ones were called different.", end="\n\n")
    print(*(summary.to_string() for summary in summaries), sep="\n\n", end="\n\n")
    is_past = (100 * table[tests] > MOST_FALSE).any(axis=1)
    is_past |= 100 * table["covered"] < LEAST_COVERAGE
    worst = table.index.isin([table["covered"].idxmin(), *table[tests].idxmax()]) | is_past
    print(f"The worst of the {len(table)} settings, with all their sampling error:")
    by = ["protocol", "people", "level", "classifier"]
    print(summarise(table[worst], by).to_string(), end="\n\n")
    both = pd.concat(summaries)
    return both["covered"].min() >= LEAST_COVERAGE and both[tests].max().max() <= MOST_FALSE


def on_faces(studies, seed):
    """The same for studies drawn from FEI."""
    features, rows = fei_features(), {}
    for number, (sample, label) in enumerate(product(SAMPLES, LABELS)):
        rng = np.random.default_rng([seed, number])
        rows[sample.name, label] = power(*simulate_faces(features, sample, label, studies, rng))
    table = 100 * pd.DataFrame(rows).T
    print(f"15 methods on FEI. Power is for true gaps from {GAP:.0%}, 'narrow' for those under")
    print(f"{NARROW_GAP:.0%}, and 'at detectable' for those near the gap that the test claims.\n")
    print(table.round(1).to_string(na_rep="-"))
    single = table.loc[[sample.name for sample in SAMPLES if sample.shots == 1]]
    return (
        table["covered"].min() >= LEAST_COVERAGE
        and table.filter(like="false").max().max() <= MOST_FALSE
        and all(
            single[[f"power, {name}", f"narrow, {name}"]].min().min() >= least
            for name, least in LEAST_POWER.items()
        )
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200, help="for each setting")
    parser.add_argument("--seed", type=int, default=2028)
    parser.add_argument("--protocol", choices=[*(protocol.name for protocol in PROTOCOLS), "fei"])
    parser.add_argument("--no-faces", action="store_true", help="leave out FEI, a download")
    options = parser.parse_args()
    protocols = [protocol for protocol in PROTOCOLS if options.protocol in (None, protocol.name)]
    if options.studies < max(FAMILIES):
        parser.error(f"--studies must be at least {max(FAMILIES)}")
    print(f"In %, from {options.studies} studies of each setting.")
    met = []
    with threadpool_limits(1):
        if protocols:
            met.append(on_generated_features(protocols, options.studies, options.seed))
        if options.protocol in (None, "fei") and not options.no_faces:
            met.append(on_faces(options.studies, options.seed))
    if not all(met):
        sys.exit(
            f"Missed: coverage of {LEAST_COVERAGE}%, at most {MOST_FALSE}% false differences, "
            f"or power of {' and '.join(f'{least}%' for least in LEAST_POWER.values())}."
        )


if __name__ == "__main__":
    main()
