"""bitprint beside its peers: all the sets' references in one gallery, from file bytes to answer, on one core.

The systems take turns at blocks of photos, so that a machine's changing speed falls on all alike. A peer is given, in
hindsight, the lowest threshold that accepts at most one unrelated photo in 200. Prints a line of JSON for each system,
with the figures for the photos that `training` never reads, and for all.
"""

import json
from itertools import compress
from typing import Any

import numpy as np
from peers import SYSTEMS
from sets import Query, parse, recognised, timed, use_cores
from threadpoolctl import threadpool_limits

BLOCK = 50


def summary(
    queries: list[Query], answers: list[tuple[tuple[str | None, float], float]], decides: bool
) -> dict[str, Any]:
    kinds = np.array([query.kind for query in queries])
    scores, ms = np.array([score for (_, score), _ in answers]), np.array([took for _, took in answers])
    unrelated = kinds == "unrelated"
    accepted = scores > (0 if decides else np.sort(scores[unrelated])[-1 - unrelated.sum() // 200])
    labels = [label if taken else None for ((label, _), _), taken in zip(answers, accepted, strict=True)]
    given = [
        (query, label) for query, label in zip(queries, labels, strict=True) if label and query.kind != "unrelated"
    ]
    wrong = [f"{query.kind}/{query.photo.name}: {label}" for query, label in given if not query.is_right(label)]
    scored = np.array([not query.is_fitted for query in queries])
    given_scored = [query.is_right(label) for query, label in given if not query.is_fitted]
    return {
        "never_fitted": {
            "recognised": recognised(list(compress(queries, scored)), list(compress(labels, scored))),
            "wrong": f"{given_scored.count(False)}/{len(given_scored)}",
            "false_alarms": f"{accepted[unrelated & scored].sum()}/{(unrelated & scored).sum()}",
        },
        "all": {
            "recognised": recognised(queries, labels),
            "wrong": f"{len(wrong)}/{len(given)}",
            "false_alarms": f"{accepted[unrelated].sum()}/{unrelated.sum()}",
        },
        "median_ms": {kind: round(float(np.median(ms[kinds == kind])), 1) for kind in dict.fromkeys(kinds.tolist())},
        "mean_ms": round(float(ms.mean()), 1),
        **({"wrong_answers": wrong} if decides else {}),
    }


def main() -> None:
    data, options = parse(
        __doc__, lambda parser: parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS)[:3])
    )
    use_cores(1)
    references, queries = data.references(options.size), data.queries()
    systems, adding = {name: SYSTEMS[name]() for name in options.systems}, {}
    if len(systems) > 1 or "bitprint" not in systems:
        import faiss  # noqa: F401 (loaded now, so that its threads are limited too)
    threadpool_limits(1)
    for name, system in systems.items():
        if system.decides:  # load the kernels
            system.build(references[:50])
            system.answer(queries[0].read())
        adding[name] = timed(system.build, references)[1] + timed(system.answer, queries[0].read())[1]
    answers: dict[str, list] = {name: [] for name in systems}
    for start in range(0, len(queries), BLOCK):
        files = [query.read() for query in queries[start : start + BLOCK]]
        for name, system in systems.items():
            answers[name] += [timed(system.answer, file) for file in files]
    for name, system in systems.items():
        facts = {"system": name, "references": len(references), "add_ms": round(adding[name] / len(references), 1)}
        print(json.dumps(facts | summary(queries, answers[name], system.decides)))


if __name__ == "__main__":
    main()
