"""Reads a pickle of protocol 2 as data. Nothing that it names is imported or called.

`pickle.Unpickler` would not do, even with its own `find_class`: a few damaged bytes can make it reserve gigabytes,
or crash it as it hashes a deeply nested key.
"""

import struct
from collections.abc import Callable
from typing import Any, BinaryIO

MAX_BYTES = 2**30
MAX_INSTRUCTIONS = 20_000_000
"""Each makes at most one small object, so this bounds the memory that is not the file's own text."""
MAX_KEY_LENGTH = 16_000

_CUT_SHORT = "it is cut short"
_DICTS = {"collections.defaultdict", "collections.OrderedDict"}
_KEY_PARTS = 64
_LINE = 1000


class Unreadable(Exception):
    """Its text completes "The file cannot be read: …"."""


class Inert:
    """Stands for a class or a function, or with `arguments` for what calling it would have made."""

    __slots__ = ("arguments", "name", "state")

    def __init__(self, name: str, arguments: tuple[Any, ...] | None = None) -> None:
        self.name, self.arguments = name, arguments
        self.state: Any = None


def unpickle(file: BinaryIO, size: int) -> Any:
    if size > MAX_BYTES:
        raise Unreadable(f"it is over the limit of {MAX_BYTES >> 20:,} MiB")
    if (start := file.read(2)) != b"\x80\x02":
        raise Unreadable(_CUT_SHORT if len(start) < 2 else "it is not a pickle of protocol 2")
    try:
        return _Machine(file, size).run()
    except (LookupError, TypeError, ValueError, struct.error):
        raise Unreadable(_CUT_SHORT if file.tell() >= size else f"it is damaged near byte {file.tell():,}") from None


class _Machine:
    """Follows the instructions that `pickletools` documents."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._size = file, size
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._bytes: dict[int, tuple[str, bytes]] = {}

    def run(self) -> Any:
        stack, read, number = self._stack, self._file.read, int.from_bytes
        push, pop = stack.append, stack.pop
        memo: list[Any] = []
        rare = self._rare_instructions()
        for _ in range(MAX_INSTRUCTIONS):
            code = read(1)
            if code == b"r" or code == b"q":  # LONG_BINPUT, BINPUT
                if number(read(4 if code == b"r" else 1), "little") != len(memo):
                    raise ValueError
                memo.append(stack[-1])
            elif code == b"h":  # BINGET
                push(memo[read(1)[0]])
            elif code == b"j":  # LONG_BINGET
                push(memo[number(read(4), "little")])
            elif code == b"X":  # BINUNICODE
                push(self._counted(4).decode("utf-8", "surrogatepass"))
            elif code == b"\x86":  # TUPLE2
                last = pop()
                stack[-1] = (stack[-1], last)
            elif code == b"R" or code == b"\x81":  # REDUCE, NEWOBJ
                arguments = pop()
                stack[-1] = self._made(stack[-1], arguments)
            elif code == b".":  # STOP
                if len(stack) != 1:
                    raise Unreadable("it is damaged")
                return stack[0]
            else:
                rare[code]()
        raise Unreadable(f"it is over the limit of {MAX_INSTRUCTIONS:,} pickle instructions")

    def _rare_instructions(self) -> dict[bytes, Callable[[], object]]:
        stack, read, push = self._stack, self._file.read, self._stack.append
        return {
            b"(": lambda: self._marks.append(len(stack)),  # MARK
            b"0": stack.pop,  # POP
            b"1": self._marked,  # POP_MARK
            b"N": lambda: push(None),
            b"\x88": lambda: push(True),
            b"\x89": lambda: push(False),
            b"K": lambda: push(read(1)[0]),  # BININT1
            b"M": lambda: push(*struct.unpack("<H", read(2))),  # BININT2
            b"J": lambda: push(*struct.unpack("<i", read(4))),  # BININT
            b"G": lambda: push(*struct.unpack(">d", read(8))),  # BINFLOAT
            b"\x8a": lambda: push(int.from_bytes(self._counted(1), "little", signed=True)),  # LONG1
            b"\x8b": lambda: push(int.from_bytes(self._counted(4), "little", signed=True)),  # LONG4
            b")": lambda: push(()),
            b"\x85": lambda: push(tuple(self._top(1))),
            b"\x87": lambda: push(tuple(self._top(3))),
            b"t": lambda: push(tuple(self._marked())),
            b"]": lambda: push([]),
            b"a": lambda: self._append(self._top(1)),
            b"e": lambda: self._append(self._marked()),
            b"}": lambda: push({}),
            b"s": lambda: self._set(self._top(2)),
            b"u": lambda: self._set(self._marked()),
            b"c": lambda: push(Inert(f"{self._line()}.{self._line()}")),  # GLOBAL
            b"b": self._build,
        }

    def _counted(self, width: int) -> bytes:
        length = int.from_bytes(self._file.read(width), "little")
        if length > self._size or len(data := self._file.read(length)) < length:
            raise Unreadable(_CUT_SHORT)
        return data

    def _line(self) -> str:
        return self._file.readline(_LINE).decode().removesuffix("\n")

    def _top(self, count: int) -> list[Any]:
        if not 0 <= count <= len(self._stack):
            raise IndexError
        start = len(self._stack) - count
        items, self._stack[start:] = self._stack[start:], ()
        return items

    def _marked(self) -> list[Any]:
        return self._top(len(self._stack) - self._marks.pop())

    def _made(self, maker: Any, arguments: Any) -> Any:
        if type(maker) is not Inert or type(arguments) is not tuple:
            raise TypeError
        if maker.name == "_codecs.encode":  # how protocol 2 spells bytes
            text = arguments[0]
            if id(text) not in self._bytes:  # or one long text could be copied without end
                self._bytes[id(text)] = text, str.encode(text, "latin-1")
            return self._bytes[id(text)][1]
        if maker.name == "__builtin__.bytes" and not arguments:
            return b""
        return {} if maker.name in _DICTS else Inert(maker.name, arguments)

    def _append(self, items: list[Any]) -> None:
        if type(self._stack[-1]) is not Inert:
            list.extend(self._stack[-1], items)

    def _set(self, items: list[Any]) -> None:
        if type(self._stack[-1]) is not Inert:
            dict.update(self._stack[-1], zip(map(_key, items[::2]), items[1::2], strict=True))

    def _build(self) -> None:
        state = self._stack.pop()
        if type(self._stack[-1]) is Inert:
            self._stack[-1].state = state


def _key(key: Any) -> Any:
    return key if is_quick_key(key) else Inert("key", (key,))


def is_quick_key(key: Any) -> bool:
    """Any other could take without end: to hash or to compare, or because many can be given the same hash."""
    if type(key) is not tuple:
        return _is_short(key)
    return len(key) <= _KEY_PARTS and all(map(_is_short, key)) and sum(type(part) in (int, float) for part in key) <= 1


def _is_short(part: Any) -> bool:
    if isinstance(part, str | bytes):
        return len(part) <= MAX_KEY_LENGTH
    return part.bit_length() <= 64 if type(part) is int else type(part) is not tuple
