"""A picture and a `Catalogue` to results. Nothing here knows how a gallery is stored."""
