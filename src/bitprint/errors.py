"""Every error that a user can cause. Each takes one message, so it survives a trip to another process."""


class BitprintError(Exception):
    """The base of bitprint's errors."""


class ArgumentError(BitprintError, ValueError):
    """A call was given a value that it cannot use."""


class PictureError(BitprintError):
    """A picture cannot be read."""


class PictureTooLargeError(PictureError):
    """A picture has more pixels than the limit."""


class OutOfMemoryError(PictureError):
    """A picture may be sound, but there is not enough memory to decode it."""


class FeaturelessError(BitprintError):
    """A picture has too little detail to be described."""


class TableError(BitprintError):
    """A CSV file cannot be read, or can be read in more than one way."""


class GalleryError(BitprintError):
    """A gallery cannot be opened or changed."""


class DamagedGalleryError(GalleryError):
    """Something that a gallery stored has been changed or lost."""


class UnknownReferenceError(GalleryError, LookupError):
    """No reference has the label or id that was asked for."""


class ClusterError(BitprintError):
    """A cluster cannot be reached, or cannot finish its work."""


class WorkerError(BitprintError):
    """A process that was doing part of a batch was killed."""


class MissingExtraError(BitprintError, ImportError):
    """A feature needs an optional dependency that is not installed."""
