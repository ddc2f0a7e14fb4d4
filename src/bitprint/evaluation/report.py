"""An evaluation as one HTML page."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from bitprint.evaluation import figures
from bitprint.evaluation.studies import NOISE_SIGMA
from bitprint.evaluation.tallies import Table
from bitprint.markup import document, figure, folded, matrix, row, section, table

if TYPE_CHECKING:
    from bitprint.evaluation.outcome import Evaluation

LARGEST_MATRIX = 20  # labels; with more, the commonest mistakes are listed instead
MISTAKES = 25
PANEL, WIDE, THUMBNAIL = 352, 760, 166  # widths on the page, in pixels


def page(evaluation: "Evaluation") -> str:
    """The whole report."""
    parts = [*_results(evaluation), *_levels(evaluation), *_references(evaluation), *_pairs(evaluation)]
    if evaluation.skipped:
        parts.append(
            section("Skipped", "These could not be used.", table([{"why": why} for why in evaluation.skipped]))
        )
    settings = [
        {"setting": name, "value": value} for name, value in evaluation.settings.items() if value not in (None, {})
    ]
    parts.append(
        section("Settings", "The same references and settings give the same results, times aside.", table(settings))
    )
    return document(f"bitprint evaluation: {evaluation.settings['method']}", parts)


def _by_distortion(evaluation: "Evaluation", name: str) -> Iterator[tuple[str, str, Table]]:
    """Each distortion that has a curve to draw: its name, its unit, and its rows of a table."""
    for distortion, about in evaluation.settings["distortions"].items():
        if len(about["levels"]) > 1:
            yield (
                distortion,
                about["unit"],
                [entry for entry in evaluation.tables[name] if entry["distortion"] == distortion],
            )


def _curves(rows: Table, x: str, lines: dict[str, str], across: str, up: str, **limits: Any) -> str:
    values = {name: [entry[column] for entry in rows] for name, column in lines.items()}
    drawn = {name: line for name, line in values.items() if any(value is not None for value in line)}
    return figures.curves([entry[x] for entry in rows], drawn, across, up, **limits)


def _results(evaluation: "Evaluation") -> Iterator[str]:
    settings, accuracy = evaluation.settings, evaluation.tables["accuracy"]
    groups = list(_by_distortion(evaluation, "accuracy"))
    outcomes = {"right": "accuracy", "wrong": "wrong", "no answer": "unanswered", "false alarms": "false_alarms"}
    timed = [entry | time for entry, time in zip(accuracy, evaluation.tables["time"], strict=True)]
    yield section(
        "Accuracy",
        "{references:,} references under {labels:,} labels, in groups of {group:,}. ".format_map(settings)
        + ("The queries come from the truth table." if settings["truth"] else "Each query is a distorted reference."),
        row(figure(_curves(rows, "level", outcomes, unit, "share", top=1), name, PANEL) for name, unit, rows in groups),
        folded("The figures as a table", table(timed)) if groups else table(timed),
    )
    if groups and any(entry["own_distance"] is not None for entry in accuracy):
        lines = {"own class": "own_distance", "nearest other class": "other_distance"}
        yield section(
            "Own and other distance",
            "The method's mean distance from a query. It fails where the two lines meet.",
            row(figure(_curves(rows, "level", lines, unit, "distance"), name, PANEL) for name, unit, rows in groups),
        )
    yield _confusion(evaluation.tables["confusion"])


def _confusion(cells: Table) -> str:
    labels = list(dict.fromkeys(entry[side] for side in ("truth", "answer") for entry in cells))
    if len(labels) <= LARGEST_MATRIX:
        counts = {(entry["truth"], entry["answer"]): entry["count"] for entry in cells}
        return section("Confusion", "All trials together.", matrix("Rows are true, columns answered", labels, counts))
    mistakes = sorted(
        (entry for entry in cells if entry["truth"] != entry["answer"]), key=lambda entry: -entry["count"]
    )
    if not mistakes:
        return section("Confusion", "There was no mistake.")
    named = [
        {name: "(none)" if value is None else value for name, value in entry.items()} for entry in mistakes[:MISTAKES]
    ]
    return section("Confusion", "The commonest mistakes, all trials together.", table(named))


def _levels(evaluation: "Evaluation") -> Iterator[str]:
    tables, target = evaluation.tables, evaluation.settings["target"]
    if "levels" in tables:
        panels = []
        for name, unit, rows in _by_distortion(evaluation, "levels"):
            lines = _pivot(rows, "level", "block", "accuracy")
            blocks = {column: column for column in lines[0] if column != "level"}
            uri = _curves(lines, "level", blocks, unit, "accuracy", top=1, mark=target)
            panels.append(figure(uri, f"{name}, a line for each block size", PANEL))
        block = tables["coarsest"][-1]["block"]
        verdict = (
            f"The coarsest block that reaches {target:g} throughout is {block}."
            if block
            else f"No block size reaches {target:g} throughout."
        )
        lines = _pivot(
            [{**entry, "query": (entry["distortion"], entry["level"])} for entry in tables["levels"]],
            "query",
            "block",
            "accuracy",
        )
        detail = table(
            [line | {"coarsest": best["block"]} for line, best in zip(lines, tables["coarsest"], strict=False)]
        )
        yield section(
            "Levels of the hierarchy",
            f"The nearest profile's accuracy on the same queries, by block size. {verdict}",
            row(panels),
            folded("The figures as a table", detail) if panels else detail,
        )
    if "costs" in tables:
        costs = [
            {**entry, "level": f"block {entry['block']}" if entry["thin"] == 1 else f"1 bit in {entry['thin']}"}
            for entry in tables["costs"]
        ]
        voting = [
            {**entry, "level": "descriptor voting", "microseconds": entry["voting_microseconds"]} for entry in costs
        ]
        yield section(
            "Distance and time by level and by descriptor count",
            "The mean relevance between the references below, and the microseconds that one comparison takes.",
            row(
                [
                    table(
                        _pivot(
                            [{**entry, "relevance": entry["level"]} for entry in costs],
                            "relevance",
                            "descriptors",
                            "distance",
                        )
                    ),
                    table(
                        _pivot(
                            [{**entry, "time": entry["level"]} for entry in costs + voting],
                            "time",
                            "descriptors",
                            "microseconds",
                        )
                    ),
                ]
            ),
        )


def _pivot(rows: Table, down: str, across: str, value: str) -> Table:
    lines: dict[Any, dict[str, Any]] = {}
    for entry in rows:
        lines.setdefault(entry[down], {down: entry[down]})[str(entry[across])] = entry[value]
    return list(lines.values())


def _references(evaluation: "Evaluation") -> Iterator[str]:
    shown = evaluation.exhibits
    if not shown:
        return
    clean, noisy = list[str](), list[str]()
    for one in shown:
        for panels, pixels, found in ((clean, one.pixels, one.description), (noisy, one.noisy, one.noisy_description)):
            if pixels is not None and found is not None:
                panels.append(
                    figure(figures.keypoints(pixels, found), f"{one.label}: {len(found)}", THUMBNAIL, THUMBNAIL)
                )
    if clean:
        words = f"Some of the references, clean and under Gaussian noise of sigma {NOISE_SIGMA}, with their keypoints."
        yield section("Keypoints", words, row(clean), row(noisy))
    yield section(
        "Profiles",
        "The share of ones in each bit, and in each descriptor.",
        row(figure(figures.profile_bars(one.description), one.label, 540) for one in shown),
    )
    yield section(
        "The hierarchy",
        "Each level adds neighbouring pairs of the one below. The numbers count ones.",
        figure(figures.pyramid(shown[0].description), shown[0].label, WIDE),
    )
    rows, bits = evaluation.tables["equivalent_bits"], shown[0].description.bit_count
    lines = {column: column for column in rows[0] if column != "threshold"}
    yield section(
        "Equivalent bits against threshold",
        "Bits whose criterion is within the threshold, for a similar copy, a noisy copy and another reference. "
        "The paper calls two pictures equivalent above the dotted line.",
        figure(
            _curves(rows, "threshold", lines, "threshold on lambda", "bits", top=bits, mark=bits / 2),
            shown[0].label,
            480,
        ),
    )


def _pairs(evaluation: "Evaluation") -> Iterator[str]:
    tables, labels = evaluation.tables, [one.label for one in evaluation.exhibits]
    if "votes" in tables:
        yield section(
            "Votes",
            "Each reference (row) votes among all (columns). A quarter of its descriptors vote for its own centre "
            "by construction, whatever the picture.",
            row(
                matrix(
                    title, labels, {(entry["query"], entry["reference"]): entry[column] for entry in tables["votes"]}
                )
                for title, column in (("By refined centre", "centre_votes"), ("By descriptor", "descriptor_votes"))
            ),
        )
    if "distances" in tables:
        ends = (("first", "second"), ("second", "first"))
        yield section(
            "Pairwise distances and tests",
            "The t-tests and the tests across references see only the overall share of ones.",
            row(
                matrix(title, labels, {(e[a], e[b]): round(e[column], 3) for e in tables["distances"] for a, b in ends})
                for title, column in (("Plain centres", "plain_centres"), ("Refined centres", "refined_centres"))
            ),
            table(tables["distances"]),
            table(tables["tests"]),
        )
