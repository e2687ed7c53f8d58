"""Errors that reach the user as one line, with no traceback."""


class EdgevoiceError(Exception):
    """Something outside the program is wrong. The message names the cause and, where known, the cure."""

    exit_status = 2


class ConfigError(EdgevoiceError):
    """A setting is unknown or has a bad value."""


class AudioError(EdgevoiceError):
    """A file or device gives no usable audio."""


class StoreError(EdgevoiceError):
    """The store, or a backup of it, cannot be read or written as asked."""


class SpeakerModelError(EdgevoiceError):
    """The speaker model cannot be fetched, or is not the one that was calibrated."""


class BrokerError(EdgevoiceError):
    """The broker cannot be used as configured."""


class EnrollmentError(EdgevoiceError):
    """The takes cannot make a safe model."""

    exit_status = 1


def cause_of(error: Exception) -> str:
    """For a log. An error that is not ours was not foreseen, so its type is shown too."""
    return str(error) if isinstance(error, EdgevoiceError) else repr(error)
