"""Reads what a frame is in the middle of, from its bytecode. Opcodes are known only by name."""

import sys

from jobtrace.core import names
from jobtrace.record.compat.private_modules import private_copy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

opcode = sys.modules.get("opcode") if hasattr(sys.modules.get("opcode"), "opname") else private_copy("opcode")

# What an instruction can be: one that never blocks, the entry into a `with` block, or a call of C code.
PLAIN, ENTRY, CALL = "plain", "entry", "call"

_NAME_LOADS = ("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD", "LOAD_NAME")
_LOCAL_LOADS = ("LOAD_FAST", "LOAD_FAST_BORROW", "LOAD_FAST_CHECK")
_PARTS_OF_A_CALL = ("PRECALL", "KW_NAMES", "PUSH_NULL")
GIVEN = "?"
CHEAP_CALLS = ("append", "len", "isinstance")
# The operators whose cost can grow with the data, the likeliest first.
_DEAR_OPERATORS = {
    "CONTAINS_OP": names.OPERATOR_IN,
    "BINARY_SLICE": names.OPERATOR_SLICE,
    "BUILD_SLICE": names.OPERATOR_SLICE,
    "DELETE_SUBSCR": names.OPERATOR_DELETE,
    "INPLACE_ADD": names.OPERATOR_ADD,
    "BINARY_ADD": names.OPERATOR_ADD,
    "BINARY_OP": names.OPERATOR_OTHER,
}
_EXITS = ("RETURN_VALUE", "RETURN_CONST", "YIELD_VALUE")
_SUMS = ("_ADD", "BINARY_OP")
_SEARCH = ("CONTAINS_OP",)
# Those that a library's arrays and tables may implement.
_OVERLOADED = ("BINARY_", "INPLACE_", "COMPARE_OP", "STORE_SUBSCR")
_ONLY_LOOKING = ("LOAD_", "POP_JUMP", "JUMP", "NOP", "NOT_TAKEN", "COMPARE_OP", "IS_OP", "TO_BOOL")
_LOOKED_BACK_BYTES = 1000


class Instruction:
    def __init__(self, kind: str, callee: str = "", dear: tuple[int, str] = (0, "")) -> None:
        self.kind = kind
        # Whether the function has only just been entered or resumed, and so has done nothing yet.
        self.is_arrival = False
        self.may_be_native = kind == CALL
        # The interpreter never stops here, so a thread that is found here is in native code that let go of the GIL.
        self.is_native = self.is_iteration = False
        # The name that is called, after that of its owner if the bytecode has one, as in "gc.collect".
        self.callee = callee
        # The interpreter stops only at calls and at a loop's end. This is an operator since the last, and its line.
        self.dear_line, self.dear_operator = dear
        # Before a call, `dear` is only a search. This is any operator.
        self.operator_before = dear


def _steps(code: "CodeType", offset: int) -> "list[tuple[int, str, int]]":
    """The offset, name and argument of the instructions that lead to `offset`, that one first."""
    bytecode, extended = code.co_code, 0
    steps: list[tuple[int, str, int]] = []
    opname: list[str] = opcode.opname  # type: ignore[union-attr]
    for at in range(max(0, offset - _LOOKED_BACK_BYTES), len(bytecode), 2):
        name = opname[bytecode[at]]
        if name == "CACHE":
            continue
        if at > offset and steps and steps[-1][1] != "PRECALL":
            break
        argument, extended = bytecode[at + 1] | extended, 0
        if name == "EXTENDED_ARG":
            extended = argument << 8
        else:
            steps.append((at, name, argument))
    return steps[::-1]


def _name_loaded(code: "CodeType", name: str, argument: int) -> str:
    # Newer versions keep a flag in the argument's lowest bit.
    flagged = sys.version_info >= {"LOAD_GLOBAL": (3, 11), "LOAD_ATTR": (3, 12)}.get(name, (4,))
    return "".join(code.co_names[argument >> flagged :][:1]) if name in _NAME_LOADS else ""


def _callee(code: "CodeType", steps: "list[tuple[int, str, int]]") -> str:
    """Undoes the stack effects of the arguments, until only the callable is left."""
    height, slots = 0, 0 if sys.version_info < (3, 11) and steps[0][1] != "CALL_METHOD" else 1
    module: Any = opcode
    for index, (_, name, argument) in enumerate(steps):
        if index and height <= slots and name not in _PARTS_OF_A_CALL:
            if name in _LOCAL_LOADS:
                # As after `write = stream.write`.
                return code.co_varnames[argument]
            callee = _name_loaded(code, name, argument)
            is_owned = name in ("LOAD_ATTR", "LOAD_METHOD") and index + 1 < len(steps)
            owner = _name_loaded(code, *steps[index + 1][1:]) if is_owned else ""
            return f"{owner}.{callee}" if owner else callee
        number = module.opmap[name]
        has_argument = sys.version_info >= (3, 13) or number >= module.HAVE_ARGUMENT
        height -= module.stack_effect(number, argument if has_argument else None, jump=False)
    return ""


def _is_call(name: str) -> bool:
    return name.startswith("CALL") and not name.startswith("CALL_INTRINSIC")


def _dear_operator(code: "CodeType", steps: "list[tuple[int, str, int]]", wanted: tuple[str, ...]) -> tuple[int, str]:
    found: dict[str, int] = {}
    for index, (at, name, argument) in enumerate(steps[1:80], 1):
        if name in ("FOR_ITER", "RESUME"):
            break
        # A search of a list is often followed by a branch with a call in it, which may not have been taken.
        if _is_call(name) and _callee(code, steps[index:]).rpartition(".")[2] not in CHEAP_CALLS:
            if not any("JUMP" in later and "IF" in later for _, later, _ in steps[index:]):
                break
            wanted = _SEARCH
        if name in wanted:
            found.setdefault(_operator(code, at, name, argument), at)
    return _likeliest(code, found)


def _operator(code: "CodeType", at: int, name: str, argument: int) -> str:
    """From 3.11, one instruction stands for all the arithmetic. A sum of numbers copies nothing."""
    signs = getattr(opcode, "_nb_ops", ())[argument : argument + 1] if name == "BINARY_OP" else ()
    is_a_sum = signs and signs[0][1][0] in "+|"
    return "BINARY_ADD" if is_a_sum and _as_it_runs(code)[at : at + 1] not in _SUMS_OF_NUMBERS else name


def _as_it_runs(code: "CodeType") -> bytes:
    """The interpreter replaces an instruction that keeps meeting one type with one for that type."""
    return getattr(code, "_co_code_adaptive", b"")


def _learn_sums_of_numbers() -> set[bytes]:
    """Empty if this interpreter has no such instructions."""

    def sample(whole: int, part: float, other: bytes) -> None:
        for _ in range(100):
            whole, part, other = whole + whole, part + part, other + other

    sample(0, 0.0, b"")
    code = sample.__code__
    steps = _steps(code, len(code.co_code))[::-1]
    sums = [_as_it_runs(code)[at : at + 1] for at, name, _ in steps if name == "BINARY_OP"]
    return set(sums[:2]) if len(set(sums)) == 3 else set()


def _likeliest(code: "CodeType", found: dict[str, int]) -> tuple[int, str]:
    offset, operator = next(((found[name], sign) for name, sign in _DEAR_OPERATORS.items() if name in found), (-1, ""))
    return next((line or 0 for start, end, line in code.co_lines() if start <= offset < end), 0), operator


def _decode(code: "CodeType", offset: int) -> Instruction:
    steps = _steps(code, offset)
    name = steps[0][1]
    if name in ("BEFORE_WITH", "SETUP_WITH") or (_is_call(name) and steps[1][1] == "LOAD_SPECIAL"):
        # From Python 3.14, `with` calls __enter__ like any other method.
        return Instruction(ENTRY)
    if _is_call(name):
        call = Instruction(CALL, _callee(code, steps), _dear_operator(code, steps, _SEARCH))
        call.operator_before = _dear_operator(code, steps, (*_DEAR_OPERATORS,))
        return call
    if name == "RESUME" and steps[1:] and steps[1][1] == "YIELD_VALUE":
        # A generator is stopped only as it goes on again, and not between its search and its yield.
        search = _dear_operator(code, steps, _SEARCH)
        if search[0]:
            return Instruction(PLAIN, "", search)
    if name == "RESUME":
        arrival = Instruction(PLAIN)
        arrival.is_arrival = True
        return arrival
    if name == "FOR_ITER":
        step = Instruction(CALL)
        step.is_native = step.is_iteration = True
        return step
    if "JUMP" in name and _spins(steps):
        return Instruction(PLAIN, names.SPINNING)
    if "JUMP" in name:
        return Instruction(PLAIN, "", _dear_operator(code, steps, (*_DEAR_OPERATORS,)))
    operator = Instruction(PLAIN)
    operator.is_native = operator.may_be_native = name.startswith(_OVERLOADED)
    return operator


def _spins(steps: "list[tuple[int, str, int]]") -> bool:
    """Whether a jump ends a loop that changes nothing, and so can only be waiting for another thread."""
    offset, name, argument = steps[0]
    start = offset + 2 - 2 * argument if "BACKWARD" in name else 2 * argument if sys.version_info < (3, 11) else offset
    # Where a jump has a cache, that is one instruction too early.
    return start < offset and all(name.startswith(_ONLY_LOOKING) for at, name, _ in steps if at > start)


def decode(code: "CodeType", offset: int) -> Instruction:
    try:
        return _decode(code, max(offset, 0)) if CAN_READ_BYTECODE else Instruction(CALL)
    except (LookupError, ValueError):
        return Instruction(CALL)


def line_before(code: "CodeType", offset: int) -> int:
    """For an instruction that has no line, such as the jump at a loop's end."""
    return ([line for start, _, line in code.co_lines() if line and start <= offset] or [code.co_firstlineno])[-1]


def since_last_stop(code: "CodeType", offset: int) -> "tuple[tuple[int, str], list[tuple[str, bool]]]":
    """What may have run on the way to `offset`, since the interpreter could last be stopped.

    That is the likeliest dear operator with its line, and the names called, each with whether it surely was. The
    function that made a `for` loop's iterator counts as called, and is GIVEN if the loop itself doesn't call it.
    """
    found: dict[str, int] = {}
    called = []
    try:
        steps = _steps(code, max(offset, 0)) if CAN_READ_BYTECODE else []
        for index, (at, name, argument) in enumerate(steps[1:80], 1):
            if name == "FOR_ITER" and steps[index + 1][1] == "GET_ITER":
                called.append((_callee(code, steps[index + 2 :]) if _is_call(steps[index + 2][1]) else GIVEN, False))
            if name in ("FOR_ITER", "RESUME"):
                break
            if _is_call(name) and (callee := _callee(code, steps[index:])).rpartition(".")[2] not in CHEAP_CALLS:
                called.append((callee, not _is_in_a_branch(steps[index:])))
                if called[-1][1]:
                    break
            # Counting is no reason to blame a line.
            if name in _DEAR_OPERATORS and not (name.endswith(_SUMS) and _loads_a_number(code, *steps[index + 1][1:])):
                found.setdefault(_operator(code, at, name, argument), at)
    except (LookupError, ValueError):
        pass
    return _likeliest(code, found), called


def _is_in_a_branch(steps: "list[tuple[int, str, int]]") -> bool:
    for _, name, _ in steps:
        if name == "FOR_ITER" or ("JUMP" in name and "IF" in name):
            return name != "FOR_ITER"
    return False


def _loads_a_number(code: "CodeType", name: str, argument: int) -> bool:
    return name == "LOAD_SMALL_INT" or (name == "LOAD_CONST" and type(code.co_consts[argument]) in (int, float))


def exits(code: "CodeType") -> list[int]:
    """The offsets at which a function returns or yields."""
    opname = getattr(opcode, "opname", ()) if CAN_READ_BYTECODE else ()
    return [at * 2 for at, number in enumerate(code.co_code[::2] if opname else b"") if opname[number] in _EXITS]


def releases_too(code: "CodeType", offset: int) -> bool:
    """Whether the code near `offset` calls acquire and release on the same name."""
    owners: dict[str, set[object]] = {"acquire": set(), "release": set()}
    steps = _steps(code, min(len(code.co_code), offset + _LOOKED_BACK_BYTES - 100)) if CAN_READ_BYTECODE else []
    for index, (_, name, argument) in enumerate(steps[:-1]):
        _, before, owner = steps[index + 1]
        if (loaded := _name_loaded(code, name, argument)) in owners:
            owners[loaded].add(_name_loaded(code, before, owner) or owner)
    return not owners["acquire"].isdisjoint(owners["release"])


def is_in_call_of(method: str, code: "CodeType", offset: int) -> bool:
    """Whether the statement at `offset` is working out the arguments for a method of that name."""
    steps = _steps(code, max(offset, 0)) if CAN_READ_BYTECODE and method in code.co_names else []
    for _, name, argument in steps[1:]:
        if name.startswith(("POP_", "STORE_", "JUMP")):
            break
        if name in ("LOAD_ATTR", "LOAD_METHOD") and _name_loaded(code, name, argument) == method:
            return decode(code, offset).callee.rpartition(".")[2] != method
    return False


def _decodes_known_code() -> bool:
    def sample(lock: "Any") -> None:
        with lock:
            sys.intern(lock.name)

    code, opname = sample.__code__, getattr(opcode, "opname", ())
    try:
        offsets = [
            at
            for at in range(0, len(code.co_code), 2)
            if "CALL" in (name := opname[code.co_code[at]]) or "WITH" in name
        ]
        found = [_decode(code, offset) for offset in offsets[:3]]
    except (AttributeError, LookupError, TypeError, ValueError):
        return False
    return {(each.kind, each.callee) for each in found} >= {(ENTRY, ""), (CALL, "sys.intern")}


_SUMS_OF_NUMBERS: set[bytes] = set()
# Otherwise the kernel alone says what a thread waits for, and it can't tell a lock from other waits.
CAN_READ_BYTECODE = _decodes_known_code()
if CAN_READ_BYTECODE:
    _SUMS_OF_NUMBERS = _learn_sums_of_numbers()
