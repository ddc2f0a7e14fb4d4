"""`bitprint add | remove | edit | list | info | check | reindex | backup`."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bitprint.cli.console import counted, fail, progress, say, say_json, tell
from bitprint.cli.galleries import (
    AnyGallery,
    AsJson,
    LabelFrom,
    LabelSource,
    Scheduler,
    StoredGallery,
    key_values,
    open_any,
    open_stored,
)
from bitprint.errors import ArgumentError, UnknownReferenceError

if TYPE_CHECKING:
    from bitprint.cluster import ShardedGallery
    from bitprint.gallery import Gallery
    from bitprint.gallery.job import Job
    from bitprint.results import Reference, Skipped


def add(
    gallery_path: StoredGallery,
    paths: Annotated[list[Path] | None, typer.Argument(metavar="PATH...", help="Pictures, or folders of them.")] = None,
    label: Annotated[str | None, typer.Option(help="Add them all as views of this one label.")] = None,
    label_from: LabelFrom = LabelSource.file,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table with the columns file and label; the rest is metadata.")
    ] = None,
    metadata: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Metadata for all.")] = None,
    sync: Annotated[
        bool, typer.Option("--sync", help="Follow the folders' renamed, changed and deleted files.")
    ] = False,
    detail: Annotated[
        bool, typer.Option("--detail", help="Keep large pictures finely enough to be found by a small part.")
    ] = False,
    scheduler: Scheduler = None,
    shards: Annotated[int, typer.Option(min=0, help="Split a new gallery into this many shards.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Add pictures to a stored gallery, making it if need be."""
    from bitprint.cluster import Cluster, ShardedGallery, is_sharded
    from bitprint.gallery import Gallery
    from bitprint.gallery.jobs import with_changes, with_detail
    from bitprint.gallery.listing import with_listing
    from bitprint.images.folders import expand_wildcards

    places = expand_wildcards(paths or [])
    folders = [place for place in places if place.is_dir()]
    if not places and not csv:
        raise ArgumentError("name the pictures to add, or a table of them with --csv")
    if sync and not folders:
        raise ArgumentError("--sync follows folders: name at least one")
    jobs, changes = _jobs(places, label, label_from), key_values(metadata)
    strays: list[Skipped] = []
    if csv:
        jobs, strays = with_listing(jobs, csv, list(dict.fromkeys(p if p.is_dir() else p.parent for p in places)))
    jobs = [
        with_detail(with_changes(job, {key: job.changes.get(key) or value for key, value in changes.items()}), detail)
        for job in jobs
    ]
    with ExitStack() as stack:
        options: dict[str, Any] = {}
        if shards or is_sharded(gallery_path):
            gallery: Gallery | ShardedGallery = ShardedGallery(gallery_path, scheduler, shards)
        else:
            options = {"examiner": stack.enter_context(Cluster(scheduler)).examine} if scheduler else {}
            gallery = Gallery(gallery_path)
        stack.enter_context(gallery)
        with progress("Adding", len(jobs)) as advance:
            report = gallery.ingest(jobs, sync=folders if sync else [], progress=advance, **options)
        report.skipped.extend(strays)
        for skipped in report.skipped:
            fail(skipped.reason)
        info = gallery.info()
        _advise(gallery, gallery_path)
    if as_json:
        say_json({kind: [vars(item) for item in items] for kind, items in vars(report).items()})
    else:
        say(f"{report}; now {counted(info['references'], 'picture')} under {counted(info['labels'], 'label')}")
    raise typer.Exit(1 if report.skipped else 0)


def remove(
    gallery_path: StoredGallery,
    labels: Annotated[list[str] | None, typer.Argument(metavar="LABEL...", help="Remove every view of these.")] = None,
    ids: Annotated[list[int] | None, typer.Option("--id", help="Remove this one reference; may be repeated.")] = None,
) -> None:
    """Remove references from a stored gallery."""
    if not labels and not ids:
        raise ArgumentError("name the labels to remove, or references with --id")
    removed, failed = 0, False
    with open_stored(gallery_path) as gallery:
        for label, reference_id in [
            *((label, None) for label in labels or ()),
            *((None, found) for found in ids or ()),
        ]:
            try:
                removed += len(gallery.remove(label, id=reference_id))
            except UnknownReferenceError as error:
                fail(str(error))
                failed = True
        _advise(gallery, gallery_path)
    say(f"removed {counted(removed, 'picture')}")
    raise typer.Exit(1 if failed else 0)


def edit(
    gallery_path: StoredGallery,
    label: Annotated[str | None, typer.Argument(help="Change every view of this label.")] = None,
    reference_id: Annotated[int | None, typer.Option("--id", help="Change this one reference.")] = None,
    rename: Annotated[str | None, typer.Option(metavar="LABEL", help="The new label.")] = None,
    setting: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set metadata.")] = None,
    unset: Annotated[list[str] | None, typer.Option(metavar="KEY", help="Take metadata away.")] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table with a label column; the rest is metadata to set.")
    ] = None,
) -> None:
    """Change labels and metadata in a stored gallery."""
    changes = dict.fromkeys(unset or ()) | key_values(setting)
    if csv:
        if changes or (label, reference_id, rename) != (None, None, None):
            raise ArgumentError("--csv takes all its changes from the table: give no label or other option with it")
        _edit_from_table(gallery_path, csv)
        return
    if rename is None and not changes:
        raise ArgumentError("say what to change: --rename, --set, --unset or --csv")
    with open_stored(gallery_path) as gallery:
        for reference in gallery.edit(label, id=reference_id, rename=rename, changes=changes or None):
            _show(reference, as_json=False)


def list_references(
    gallery_path: AnyGallery,
    as_json: AsJson = False,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a table of labels and metadata, for `edit --csv`.")
    ] = None,
) -> None:
    """List a gallery's references: id, label, quality and metadata."""
    from bitprint.gallery.label_table import LabelTable

    gallery, failures = open_any(gallery_path)
    with gallery:
        if csv:
            table = LabelTable(gallery)
            table.write(csv)
            tell(f"wrote {counted(len(table), 'label')} to {csv}")
        for reference in gallery if as_json or not csv else ():
            _show(reference, as_json)
    raise typer.Exit(1 if failures else 0)


def backup(
    gallery_path: StoredGallery,
    destination: Annotated[Path, typer.Argument(help="A missing or empty folder.")],
) -> None:
    """Copy a stored gallery exactly, even while it is in use."""
    with open_stored(gallery_path) as gallery:
        gallery.backup(destination)
    say(f"copied {gallery_path} to {destination}")


def reindex(gallery_path: StoredGallery, scheduler: Scheduler = None) -> None:
    """Rebuild a large gallery's index, if many small changes have made that due. The gallery stays usable."""
    with open_stored(gallery_path, scheduler) as gallery:
        gallery.reindex()
    say(f"the index of {gallery_path} is up to date")


def info(gallery_path: StoredGallery, as_json: AsJson = False) -> None:
    """Show a stored gallery's counts, size and versions."""
    with open_stored(gallery_path) as gallery:
        facts = gallery.info()
    if as_json:
        say_json(facts)
    else:
        for name, value in facts.items():
            say(f"{name.replace('_', ' ')}: {value}")


def check(gallery_path: AnyGallery, label_from: LabelFrom = LabelSource.file, as_json: AsJson = False) -> None:
    """Look for damage, and rate each reference from 0 to 100, worst first, with its weaknesses and twins."""
    gallery, failures = open_any(gallery_path, label_from, verify_cache=True)
    checked = []
    with gallery:
        with progress("Verifying", None) as advance:
            damage = gallery.verify(advance)
        for found in damage:
            fail(str(found))
        if not all(found.repaired for found in damage):
            raise typer.Exit(1)
        with progress("Rating", len(gallery)) as advance:
            for reference in gallery.check(found.id for found in gallery):
                checked.append(reference)
                advance()
    for reference in sorted(checked, key=lambda reference: reference.quality):
        if as_json:
            say_json(reference.to_dict())
        else:
            say(reference.id, reference.label, reference.quality, "; ".join(reference.reasons))
    tell(
        f"{sum(bool(reference.reasons) for reference in checked):,} of {counted(len(checked), 'reference')} to look at"
    )
    raise typer.Exit(1 if failures or damage else 0)


def _advise(gallery: "Gallery | ShardedGallery", path: Path) -> None:
    """A command ends before the background thread could rebuild the index."""
    if gallery.needs_reindex():
        tell(f"the index is due to be rebuilt, which makes queries quicker: run `bitprint reindex {path}`")


def _jobs(places: list[Path], label: str | None, label_from: LabelSource) -> "list[Job]":
    """A job for each picture or page."""
    from bitprint.gallery.jobs import check_not_empty, file_jobs, make_job, page_jobs, with_label

    jobs = []
    for place in places:
        found = file_jobs(place, label_from.value) if place.is_dir() else [make_job(place, None, None)]
        check_not_empty(place, found)
        jobs += found if label is None else [with_label(job, label) for job in found]
    return [page for job in jobs for page in page_jobs(job)]


def _edit_from_table(gallery_path: Path, table: Path) -> None:
    from bitprint.gallery.label_table import LabelTable

    with open_stored(gallery_path) as gallery:
        changes, strays = LabelTable(gallery).read_changes(table)
        gallery.edit_many(changes)
    for stray in strays:
        fail(stray.reason)
    say(f"updated {counted(len(changes), 'label')}")
    raise typer.Exit(1 if strays else 0)


def _show(reference: "Reference", as_json: bool) -> None:
    if as_json:
        say_json(reference.to_dict())
    else:
        metadata = json.dumps(reference.metadata, ensure_ascii=False) if reference.metadata else ""
        say(reference.id, reference.label, reference.quality, metadata)
