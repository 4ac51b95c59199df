"""JSON files that users keep, each with a `format_version`."""

from pathlib import Path
from typing import TypeVar

import msgspec

from pcbbench.core.problems import InputError

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format_version: int


def too_new(name: object, version: int, newest: int) -> InputError:
    return InputError(
        f"{name}: it has format version {version}, and this pcbbench reads up to {newest}."
        " Upgrade pcbbench."
    )


def write_record(path: Path, record: object) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(record)) + b"\n")


def decode_record(text: str | bytes, kind: type[T], newest: int, name: object) -> T:
    """Decode `kind`, refusing a version above `newest`. Other faults raise msgspec's errors."""
    version = msgspec.json.decode(text, type=_Versioned).format_version
    if version > newest:
        raise too_new(name, version, newest)
    return msgspec.json.decode(text, type=kind)


def read_record(path: Path, kind: type[T], newest: int, remedy: str) -> T:
    """`remedy` says how to replace a bad file."""
    try:
        return decode_record(path.read_text("utf-8-sig"), kind, newest, path)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{path}: this is another kind of file, or is damaged ({error}). {remedy}"
        ) from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path}: the file is damaged ({error}). {remedy}") from error
