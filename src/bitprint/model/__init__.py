"""Every fitted or tuned number of recognition, in one frozen `Model`."""

from bitprint.model.model import Model, default_model

__all__ = ["Model", "default_model"]
