"""The steps that make a model, in order."""

import logging
import multiprocessing
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
import torch

from benchmarks.sets import Data
from bitprint.images import load
from bitprint.model import Model
from bitprint.model.network import Network
from bitprint.model.settings import CloserLook
from bitprint.parallel import core_count
from bitprint.recognition.pairs import as_reference
from training.affine import fit_affine
from training.dense import dense_trial
from training.descriptor import fit_descriptor
from training.evidence import FIRST_GUESS, best_evidence, fit_evidence, fit_null
from training.pairs import RingPairs, patch_pairs, ring_pairs, views_of
from training.sameness import fit_sameness
from training.styles import collection_trial
from training.trials import Trials, references_of

Outcome = TypeVar("Outcome")
FIRST_NULL_SEED = 10**6  # the null is fitted on other photos than the evidence is


@dataclass(frozen=True)
class Effort:
    """How much of each step there is."""

    affine_pictures: int = 1000
    affine_steps: int = 8000
    descriptor_pictures: int = 4000
    descriptor_steps: int = 14_000
    references: int = 10_000
    families: int = 7000
    rough_families: int = 2400
    dense_photos: int = 800
    turns_of_real_photos: int = 8
    simulated_photos: int = 5000
    unrelated_photos: int = 7000
    turns_of_posters: int = 2
    collections: int = 30
    null_photos: int = 4000
    evidence_steps: int = 5000
    sameness_epochs: int = 13
    sameness_networks: int = 3


def make_model(data: Data, effort: Effort, keep: Path | None = None) -> Model:
    """With `keep`, each step's outcome is saved in that folder, and a step whose file is there is not done again."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)

    def step(name: str, work: Callable[[], Outcome]) -> Outcome:
        if keep and (keep / name).exists():
            return pickle.loads((keep / name).read_bytes())
        logging.info(name)
        outcome = work()
        if keep:
            keep.mkdir(parents=True, exist_ok=True)
            (keep / name).write_bytes(pickle.dumps(outcome))
        return outcome

    def affine() -> Network:
        pairs = on_all_cores(lambda seed: ring_pairs(views_of(seed), model), range(effort.affine_pictures))
        return fit_affine(RingPairs(*map(np.concatenate, zip(*pairs, strict=True))), effort.affine_steps)

    def descriptor() -> Network:
        pairs = on_all_cores(lambda seed: patch_pairs(views_of(seed), model), range(effort.descriptor_pictures))
        return fit_descriptor(np.concatenate(pairs), effort.descriptor_steps)

    model = Model((), (), *FIRST_GUESS, (), closer_look=CloserLook(largest_p_value=0))  # it has no comparison yet
    model = replace(model, affine=step("affine", affine))
    model = replace(model, descriptor=step("descriptor", descriptor))

    listed = references_of(data, effort.references)
    references = step(
        "references", lambda: on_all_cores(lambda item: (item[0], as_reference(load(item[1]), model)), listed)
    )
    trials = Trials(data, [(label, prepared) for label, prepared in references if prepared], model)
    rough = range(effort.families, effort.families + effort.rough_families)
    observed = [
        *step("real", lambda: on_all_cores(trials.real, range(effort.turns_of_real_photos * len(trials.labelled)))),
        *step("simulated", lambda: on_all_cores(trials.simulated, range(effort.simulated_photos))),
        *step("unrelated", lambda: on_all_cores(trials.unrelated, range(effort.unrelated_photos))),
        *step("families", lambda: on_all_cores(lambda seed: trials.studio.family(seed, model), range(effort.families))),
        *step("rough", lambda: on_all_cores(lambda seed: trials.studio.family(seed, model, rough=True), rough)),
        *step(
            "dense",
            lambda: on_all_cores(lambda seed: dense_trial(seed, trials.studio, model), range(effort.dense_photos)),
        ),
    ]
    strangers = range(FIRST_NULL_SEED, FIRST_NULL_SEED + effort.null_photos)
    unseen = step("null", lambda: on_all_cores(lambda seed: trials.unrelated(seed, None)[0], strangers))

    def with_evidence(name: str) -> Model:
        evidence = step(
            name, lambda: fit_evidence([one for tests, _ in observed for one in tests], effort.evidence_steps)
        )
        return replace(model, evidence=evidence, null=fit_null(best_evidence(evidence, unseen)))

    # Hard negatives: the absent posters that a first fit takes for something.
    trials.model = trials.large.model = with_evidence("first evidence")
    observed += step("mirrored", lambda: on_all_cores(trials.mirrored, range(2 * len(trials.labelled))))
    posters = range(effort.turns_of_posters * len(trials.absent))
    observed += step("posters", lambda: on_all_cores(trials.absent_poster, posters))
    observed += step(
        "styles", lambda: on_all_cores(lambda seed: collection_trial(seed, model), range(effort.collections))
    )
    model = with_evidence("evidence")
    examples = [one for _, comparisons in observed for one in comparisons]
    sameness: Network = ()
    for seed in range(effort.sameness_networks):
        sameness += step(f"sameness {seed}", partial(fit_sameness, examples, effort.sameness_epochs, seed))
    return replace(model, sameness=sameness, closer_look=CloserLook())


_job: list[Any] = []  # what forked workers inherit, since a closure over a gallery cannot be sent to them


def on_all_cores(work: Callable[[Any], Outcome], items: Sequence[Any]) -> list[Outcome]:
    """Like `map`, in forked processes. The outcomes do not depend on how many there are."""
    _job[:] = work, items
    first = [work(item) for item in items[:1]]  # the kernels are loaded once, before the fork
    with multiprocessing.get_context("fork").Pool(core_count()) as pool:
        return first + pool.map(_do, range(1, len(items)), chunksize=1 + len(items) // 400)


def _do(number: int) -> Any:
    work, items = _job
    return work(items[number])
