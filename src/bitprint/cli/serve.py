"""`bitprint serve`."""

from pathlib import Path
from typing import Annotated

import typer

from bitprint.cli.console import counted, tell
from bitprint.cli.galleries import Scheduler, open_gallery, open_stored
from bitprint.errors import ArgumentError

PORT = 4212  # Pastec's, so that its clients need no change


def serve(
    gallery: Annotated[
        Path,
        typer.Argument(
            metavar="GALLERY", help="A stored gallery, made if missing; or a folder of pictures, read-only."
        ),
    ],
    host: Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = PORT,
    api_key: Annotated[
        str | None,
        typer.Option(metavar="KEY", envvar="BITPRINT_API_KEY", show_envvar=True, help="Guards the whole gallery."),
    ] = None,
    recognize_key: Annotated[
        str | None,
        typer.Option(metavar="KEY", envvar="BITPRINT_RECOGNIZE_KEY", show_envvar=True, help="Can only recognise."),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A host name to answer to. Repeat it for each.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A site whose pages may call the API. Repeat it for each.")
    ] = None,
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Serve HTTPS with this PEM certificate.")
    ] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Refuse every change.")] = False,
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=256, help="Processes that recognise; by default one a core.")
    ] = None,
    pastec: Annotated[bool, typer.Option(help="Answer Pastec's protocol too.")] = True,
    scheduler: Scheduler = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Log no line for each request.")] = False,
) -> None:
    """Serve a gallery: a web page, a JSON API and Pastec's protocol, on one port."""
    from bitprint.cluster import is_sharded
    from bitprint.server import Access, Listener

    access = Access(api_key, recognize_key, allow_host or (), allow_origin or ())
    if scheduler and not is_sharded(gallery):
        raise ArgumentError(f"--scheduler is for a sharded gallery, and {gallery} is not one")
    with (
        Listener(host, port, access, tls_cert, tls_key) as listener,
        open_stored(gallery, scheduler) if is_sharded(gallery) else open_gallery(gallery, not read_only) as opened,
    ):
        if read_only:
            opened.freeze()
        opened.reindex(wait=False)
        news = f"serving {counted(len(opened), 'reference')} at {listener.url}"
        listener.serve(opened, lambda: tell(news), workers=workers, pastec=pastec, quiet=quiet)
