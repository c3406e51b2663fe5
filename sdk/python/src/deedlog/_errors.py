"""The errors of the package."""

import logging

log = logging.getLogger("deedlog")


class DeedlogError(Exception):
    """Any failure to record or to read. Its text holds neither the token nor content."""

    def __init__(self, message: str, code: str = "invalid", status: int | None = None, may_be_recorded: bool = False) -> None:
        super().__init__(message)
        self.code = code
        """The server's code, such as `bad-token`, or the client's own, such as `unavailable`."""
        self.status = status
        """The HTTP status of the last reply, if there was one."""
        self.may_be_recorded = may_be_recorded
        """If false, the call has recorded nothing. If true, some attempt may have reached the ledger."""


class UnrecordedResultError(DeedlogError):
    """A tool has run, and its result could not be recorded. After any other `DeedlogError` the tool has not run."""

    output: object = None
    """What the tool returned, or last yielded."""
    error: BaseException | None = None
    """What the tool raised."""


def not_run(tool: str, cause: DeedlogError) -> DeedlogError:
    message = f"the tool {tool} did not run, because its call could not be recorded: {cause}"
    return DeedlogError(message, cause.code, cause.status, cause.may_be_recorded)


def unrecorded(tool: str, cause: DeedlogError, output: object, error: BaseException | None) -> UnrecordedResultError:
    message = f"the tool {tool} has run, so do not repeat it, but its result could not be recorded: {cause}"
    failure = UnrecordedResultError(message, cause.code, cause.status, cause.may_be_recorded)
    failure.output = output
    failure.error = error
    return failure


def describe(error: BaseException) -> str:
    """Returns the content that stands for an exception, as in "ValueError: no such order"."""
    try:
        message = str(error)
    except Exception:
        message = ""
    name = type(error).__name__
    return f"{name}: {message}" if message else name


def status_of(error: BaseException | None) -> str:
    """Returns the status of what has ended so. What is no `Exception`, such as a cancellation, has stopped it from outside."""
    if error is None:
        return "ok"
    return "error" if isinstance(error, Exception) else "interrupted"
