"""The one error that users are meant to see."""


class InputError(ValueError):
    """A setting, file or image that cannot be used. Its message is one line and names the cause."""


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split()) or type(error).__name__
