"""Fetch one file over HTTP."""

from http.client import HTTPException, HTTPResponse
from pathlib import Path
from urllib.request import Request, urlopen

from pcbbench.core.problems import InputError
from pcbbench.core.progress import progress

LARGEST_BYTES = 2**35
_CHUNK = 2**16
_TIMEOUT_SECONDS = 30


def download(url: str, target: Path, remedy: str) -> None:
    """`remedy` says how else to get the file."""
    try:
        request = Request(url, headers={"User-Agent": "pcbbench"})
        with urlopen(request, timeout=_TIMEOUT_SECONDS) as reply:
            _save(reply, target)
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(f"{url}: the download failed ({error}). {remedy}") from error


def _save(reply: HTTPResponse, target: Path) -> None:
    stated = reply.length  # GitHub streams its archives, and states none
    chunks = iter(lambda: reply.read(_CHUNK), b"")
    with target.open("wb") as file:
        for chunk in progress(chunks, stated, "Downloading", len, "B"):
            file.write(chunk)
            if max(stated or 0, file.tell()) > LARGEST_BYTES:
                raise OSError(f"it is larger than {LARGEST_BYTES // 2**30} GB")
        if stated and file.tell() < stated:
            raise OSError(f"it broke off after {file.tell():,} of {stated:,} bytes")
