"""Trials summed into tables."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, median
from typing import Any, TypeAlias

from bitprint.evaluation.trials import Trial
from bitprint.stats.inputs import TIE

Table: TypeAlias = list[dict[str, Any]]

EVERY = "all"  # in the table of coarsest levels: every distortion at once


def tally(trials: Sequence[Trial], blocks: Sequence[int], target: float) -> dict[str, Table]:
    """The tables of accuracy, confusion, time and, if blocks were studied, of accuracy by level of the hierarchy."""
    by_condition = defaultdict(list)
    for trial in trials:
        by_condition[trial.distortion, trial.level].append(trial)
    conditions = [({"distortion": name, "level": level}, group) for (name, level), group in by_condition.items()]
    tables = {
        "accuracy": [{**key, **_accuracy(group)} for key, group in conditions],
        "confusion": _confusion(trials),
        "time": [{**key, "milliseconds": median(trial.milliseconds for trial in group)} for key, group in conditions],
    }
    if blocks and any(trial.truth for trial in trials):
        tables["levels"] = [
            {**key, "block": block, "accuracy": _mean(trial.right_by_block[at] for trial in group if trial.truth)}
            for key, group in conditions
            for at, block in enumerate(blocks)
        ]
        tables["coarsest"] = _coarsest(tables["levels"], target)
    return tables


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _accuracy(trials: Sequence[Trial]) -> dict[str, Any]:
    present, absent = [trial for trial in trials if trial.truth], [trial for trial in trials if not trial.truth]
    return {
        "trials": len(present),
        "accuracy": _mean(trial.answer in trial.truth for trial in present),
        "wrong": _mean(trial.answer not in (*trial.truth, None) for trial in present),
        "unanswered": _mean(trial.answer is None for trial in present),
        "absent": len(absent),
        "false_alarms": _mean(trial.answer is not None for trial in absent),
        "own_distance": _mean(trial.own for trial in present),
        "other_distance": _mean(trial.other for trial in present),
    }


def _confusion(trials: Sequence[Trial]) -> Table:
    """The cells that are not zero. Of several right labels, the true one is the one answered, or else the first."""
    cells = Counter(
        (trial.answer if trial.answer in trial.truth else next(iter(trial.truth), None), trial.answer)
        for trial in trials
    )
    rows = [{"truth": truth, "answer": answer, "count": count} for (truth, answer), count in cells.items()]
    return sorted(rows, key=lambda row: (str(row["truth"]), -row["count"], str(row["answer"])))


def _coarsest(levels: Table, target: float) -> Table:
    """The largest block that meets the target, as do all finer ones: in each condition, and in all of them."""
    best: dict[tuple[str, float | None], int | None] = {}
    failed = set()
    for row in levels:
        key = row["distortion"], row["level"]
        if row["accuracy"] < target - TIE:
            failed.add(key)
        best[key] = best.get(key) if key in failed else row["block"]
    best[EVERY, None] = min(block or 0 for block in best.values()) or None
    return [{"distortion": name, "level": level, "block": block} for (name, level), block in best.items()]
