"""`evaluate`: from a user's arguments to an experiment, and from its trials to tables."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from bitprint import stats
from bitprint.classifiers import METHODS, Classifier, make_classifier
from bitprint.classifiers.inputs import as_items, as_labels, read_references
from bitprint.distortions import BIT_FLIPS, DISTORTIONS, Distortion
from bitprint.errors import ArgumentError, BitprintError
from bitprint.evaluation.contenders import Contender, Estimator, Extractor, PaperMethod, Recognition
from bitprint.evaluation.outcome import Evaluation
from bitprint.evaluation.studies import study
from bitprint.evaluation.tallies import tally
from bitprint.evaluation.trials import Experiment, References, Trial
from bitprint.evaluation.truth import Case, read_truth
from bitprint.features import Description
from bitprint.matrices import Item, find_references, open_item
from bitprint.stats.inputs import check_choice, check_whole

Location: TypeAlias = str | os.PathLike[str]
Distortions: TypeAlias = str | Iterable[str | Distortion] | Mapping[str, Iterable[float]]

QUERIES = 200  # references distorted in each repeat: enough for an accuracy within a few points


def evaluate(
    references: Location | Iterable[Item],
    labels: Sequence[Any] | None = None,
    method: Any = "profile",
    *,
    settings: Mapping[str, Any] | None = None,
    distortions: Distortions | None = None,
    truth: Location | Iterable[tuple[Item, Any]] | None = None,
    queries: Location | None = None,
    group: int | None = None,
    repeats: int = 1,
    sample: int = QUERIES,
    seed: int = 0,
    target: float = 0.99,
    extractor: Extractor | None = None,
    label_from: Literal["file", "folder"] = "file",
    studies: bool = True,
    progress: Callable[[int], Callable[[], object]] | None = None,
) -> Evaluation:
    """Measure a method on distorted copies of the references, or on the queries of a truth table.

    Args:
        references: a folder, or pictures or Descriptions with their `labels` (by default 0, 1, ...).
        method: a name from `classifiers.METHODS`, "recognize", or an estimator with `fit` and `predict`.
        settings: for a named classifier, its parameters and `paper`. `reject` is on if a query shows no reference.
        distortions: names, a mapping of names to levels, or `Distortion`s. By default all, or none with `truth`.
        truth: a CSV file (see `read_truth`, also for `queries`), or pairs of a query and its label, labels or None.
        group: deal the labels into groups of this size, and classify within each. By default there is one group.
        repeats: how many times to deal and distort afresh.
        sample: the most references to distort in a repeat. The others still compete.
        target: the accuracy that the coarsest level must meet.
        extractor: makes what the method takes from (h, w, 3) RGB pixels.
        studies: also make the papers' tables, and study every level of the profile.
        progress: called with the number of queries; returns a function to call after each.
    """
    _check(group, repeats, sample, seed, target)
    if isinstance(references, str | os.PathLike):
        references, labels = find_references(references, label_from)
    items = as_items(references)
    names = as_labels(labels, len(items)).tolist()
    cases = None if truth is None else _cases(truth, names, queries)
    if method in tuple(METHODS):
        settings = {"seed": seed, "reject": not all(case.labels for case in cases or ()), **(settings or {})}
    contender, skipped = _contender(method, extractor, settings or {}), list[str]()
    usable = _read(contender, items, names, skipped)
    known, bare = set(usable.labels), isinstance(open_item(usable.items[0]), Description)
    if bare and method == "recognize":
        raise ArgumentError("recognize needs pictures, not matrices of bits")
    chosen = _distortions(distortions, bare) if distortions is not None or truth is None else []
    blocks = stats.block_sizes(usable.descriptions[0].bit_count) if studies else []
    experiment = Experiment(contender, usable, chosen, blocks, group, seed)
    if cases:  # a query of a reference that was skipped now shows none
        cases = [replace(case, labels=tuple(label for label in case.labels if label in known)) for case in cases]
    advance = progress(repeats * (len(cases or ()) or min(sample, len(usable.items)))) if progress else lambda: None
    trials: list[Trial] = []
    for repeat in range(repeats):
        for outcome in experiment.run(cases or _own_cases(usable, sample, [seed, repeat, 1]), repeat):
            if isinstance(outcome, BitprintError):
                skipped.append(str(outcome))
            else:
                trials += outcome
            advance()
    if not trials:
        raise ArgumentError(f"no query could be read; the last: {skipped[-1]}")
    tables, exhibits = study(contender, usable, seed) if studies else ({}, [])
    recorded = {
        "version": version("bitprint"),
        "method": method if isinstance(method, str) else type(method).__name__,
        "parameters": contender.parameters(),
        "extractor": getattr(extractor, "__name__", type(extractor).__name__) if extractor else None,
        "references": len(usable.items),
        "labels": len(known),
        "truth": os.fspath(truth) if isinstance(truth, str | os.PathLike) else cases and f"{len(cases)} given queries",
        "distortions": {one.name: {"unit": one.unit, "levels": list(one.levels)} for one in chosen},
        "group": min(group or len(known), len(known)),
        "repeats": repeats,
        "sample": sample,
        "seed": seed,
        "target": target,
    }
    return Evaluation(recorded, tally(trials, blocks, target) | tables, list(dict.fromkeys(skipped)), exhibits)


def _check(group: int | None, repeats: int, sample: int, seed: int, target: float) -> None:
    if group is not None:
        check_whole("group", group, low=2)
    check_whole("repeats", repeats)
    check_whole("sample", sample)
    check_whole("seed", seed, low=0)
    if not isinstance(target, Real) or not 0 < target <= 1:
        raise ArgumentError(f"the target accuracy must be above 0 and at most 1, not {target!r}")


def _contender(method: Any, extractor: Extractor | None, settings: Mapping[str, Any]) -> Contender:
    if isinstance(method, str):
        check_choice("method", method, (*METHODS, "recognize"))
        if method != "recognize":
            return PaperMethod(make_classifier(method, **settings), extractor)
    if settings or (extractor and method == "recognize"):
        raise ArgumentError(f"{next(iter(settings), 'extractor')} is for the papers' classifiers, chosen by name")
    if isinstance(method, Classifier):
        return PaperMethod(method, extractor)
    if method != "recognize" and not (hasattr(method, "fit") and hasattr(method, "predict")):
        raise ArgumentError(f"method must be a name, or an estimator with fit and predict, not {method!r}")
    return Recognition() if method == "recognize" else Estimator(method, extractor)


def _cases(truth: Location | Iterable[tuple[Item, Any]], known: Sequence[Any], queries: Location | None) -> list[Case]:
    if isinstance(truth, str | os.PathLike):
        return read_truth(truth, known, queries)
    cases = [
        Case(item, () if right is None else (right,) if np.isscalar(right) else tuple(right))
        for item, right in (truth.items() if isinstance(truth, Mapping) else truth)
    ]
    if unknown := {label for case in cases for label in case.labels} - set(known):
        raise ArgumentError(
            f"no reference has the label {min(map(repr, unknown))}; use None for a query that shows none"
        )
    if not cases:
        raise ArgumentError("the truth has no queries")
    return cases


def _own_cases(references: References, sample: int, key: list[int]) -> list[Case]:
    rows = np.sort(np.random.default_rng(key).permutation(len(references.items))[:sample])
    return [Case(references.items[row], (references.labels[row],)) for row in rows]


def _read(contender: Contender, items: Sequence[Item], labels: Sequence[Any], skipped: list[str]) -> References:
    usable = read_references(items, contender.describe, lambda error: skipped.append(str(error)), contender.threads)
    return References([items[at] for at in usable], list(usable.values()), [labels[at] for at in usable])


def _distortions(given: Distortions | None, bare: bool) -> list[Distortion]:
    """References that are bare bits have no pixels to spoil, so their one built-in distortion flips bits."""
    known = {BIT_FLIPS.name: BIT_FLIPS} if bare else DISTORTIONS
    chosen = []
    for entry in known if given is None else [given] if isinstance(given, str) else given:
        if not isinstance(entry, Distortion):
            check_choice("a distortion", entry, tuple(known))
            levels = given[entry] if isinstance(given, Mapping) else ()
            if not isinstance(levels, Iterable):
                raise ArgumentError(f"the levels of {entry} must be a list of numbers, not {levels!r}")
            entry = replace(known[entry], levels=tuple(levels) or known[entry].levels)
        chosen.append(entry)
    return chosen
