"""The JSON API. Answers are built by the library; the models only describe them."""

from bitprint.server.api import additions, operations, photos, references, tables

ROUTERS = [photos.router, additions.router, references.router, tables.router, operations.router]
