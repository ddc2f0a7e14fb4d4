"""The JSON API. Answers are built by the library; the models only describe them."""

from bitprint.server.api import operations, photos, references, tables

ROUTERS = [photos.router, references.router, tables.router, operations.router]
