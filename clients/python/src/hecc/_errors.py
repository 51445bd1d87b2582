"""Errors and warnings, which carry what the user can do about them."""

HINT_LEAD = "\n  hint: "


class _Hinted(Exception):
    def __init__(self, message: str, *hints: str) -> None:
        super().__init__(message, *hints)
        self.message = message
        self.hints = hints

    def __str__(self) -> str:
        return HINT_LEAD.join([self.message, *self.hints])


class HeccError(_Hinted):
    """A refusal or a failure. `message` names the cause, and `hints` are the remedies."""


class HeccWarning(_Hinted, UserWarning):
    """A doubt about a model or its samples, with a `message` and `hints` as in HeccError."""


class FlaggedWarning(HeccWarning):
    """Some rows were out of the program's range, and have no answer. Do not send them again unchanged."""
