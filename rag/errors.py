"""Errors that a person can cause and put right. Anything else that is raised is a defect."""


class RagError(Exception):
    """Base of every error that a user can cause. The message names the thing and the cause."""


class BadFile(RagError):
    """The file is missing, empty, damaged or not a PDF."""


class PasswordNeeded(BadFile):
    """The PDF is locked, and no password or a wrong one was given."""


class BadRequest(RagError):
    """A question, argument or setting that cannot be used."""


class UnknownId(RagError):
    """No such document, conversation, answer or page."""


class OverLimit(RagError):
    """Past one of the limits in the settings."""


class ModelError(RagError):
    """A model could not be downloaded, loaded or reached."""


class StorageError(RagError):
    """The library folder cannot be read or written."""


class Stopped(RagError):
    """The person stopped the work."""
