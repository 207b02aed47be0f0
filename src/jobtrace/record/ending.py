"""Works out how the main program ended. Python tells exit handlers neither that nor the exit code."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

# RETURN_VALUE, and RETURN_CONST where it exists; and RAISE_VARARGS. Importing their names would cost a millisecond.
_RETURNS, _RAISE = {
    (3, 10): ((83,), 130),
    (3, 11): ((83,), 130),
    (3, 12): ((83, 121), 130),
    (3, 13): ((36, 103), 101),
}.get(sys.version_info[:2], ((35,), 104))
_PARTS_OF_ANY_CALL = ("PUSH_NULL", "PRECALL", "EXTENDED_ARG")


def code_of(status: object) -> int:
    """The exit code that SystemExit(status) gives."""
    return int(status) & 0xFF if isinstance(status, int) else int(status is not None)


def has_returned(frame: "FrameType") -> bool:
    return frame.f_code.co_code[frame.f_lasti] in _RETURNS


def has_raised(frame: "FrameType") -> bool:
    """Whether its last act was a `raise` of its own, and not a bare one."""
    operation, argument = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    return operation == _RAISE and argument > 0


def script_was_cut_short() -> bool:
    """The interpreter takes a script's __file__ away again, unless SystemExit ends it."""
    script = getattr(sys.modules.get("__main__"), "__dict__", {})
    return "__file__" in script and script.get("__spec__") is None


def literal_code(frame: "FrameType") -> int | None:
    """The code of a module's last statement, if that is `raise SystemExit` with a literal or with nothing."""
    try:
        from jobtrace.record import stdlib

        dis = stdlib.private_copy("dis")
    except (ImportError, OSError):
        return None
    steps = [step for step in dis.get_instructions(frame.f_code) if step.offset <= frame.f_lasti]
    is_plain_call = steps[-2].opname in ("CALL", "CALL_FUNCTION") and steps[-2].arg in (0, 1)
    status = None
    for step in reversed(steps[:-1]):
        if step.opname == "LOAD_NAME" and step.argval == "SystemExit":
            # A jump into the statement means that there is a choice in it.
            has_choice = any(later.is_jump_target for later in steps if later.offset > step.offset)
            return None if has_choice else code_of(status)
        if step.opname == "LOAD_CONST":
            status = step.argval
        elif step.opname not in _PARTS_OF_ANY_CALL and not (step is steps[-2] and is_plain_call):
            break
    return None
