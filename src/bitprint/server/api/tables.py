"""Routes that read and write tables, so that the page needs no CSV code of its own. They do not touch the gallery."""

from dataclasses import replace

from fastapi import Request
from fastapi.responses import JSONResponse, Response

from bitprint.counting import Count, tally
from bitprint.server.api import schemas
from bitprint.server.api.routing import new_router
from bitprint.server.service import Service
from bitprint.server.uploads import small_body

MOST_TABLE = 20_000_000  # bytes

router = new_router()
