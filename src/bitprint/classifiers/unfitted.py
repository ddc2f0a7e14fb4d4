"""An error that scikit-learn knows. It has its own module, so that only raising it imports scikit-learn."""

from sklearn import exceptions

from bitprint.errors import BitprintError


class NotFittedError(BitprintError, exceptions.NotFittedError):
    """A classifier was asked before it was given references."""
