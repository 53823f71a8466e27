"""Files to text, within the stated limits."""

import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from charset_normalizer import from_bytes

from chatbot import limits
from chatbot.errors import ChatbotError, LimitError

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "gb18030", "cp1252"]
STREAMED_FROM_BYTES = 8 * 2**20

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class UnknownLayoutError(ChatbotError):
    """The file is readable, but is none of the known layouts."""


class NoEntriesError(ChatbotError):
    """The file's layout is known, but nothing in it can be served."""


def suffix_of(path: Path) -> str:
    """The suffix that names the format: `.csv` for `FAQ.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def too_large(path: Path, limit: int) -> LimitError:
    return LimitError(f"{path} holds more than the limit of {limit // 2**20:,} MiB. Split it into smaller files.")


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes, decompressed if its name ends in `.gz`."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield cast(IO[bytes], file)
    except FileNotFoundError:
        raise ChatbotError(f"{path} does not exist. Check the path.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ChatbotError(f"{path} is not a complete gzip file ({error}). Copy or compress it again.") from None
    except OSError as error:
        raise ChatbotError(f"{path} cannot be read ({error.strerror}). Name a file that you may read.") from None


def exceeds(path: Path, size: int) -> bool:
    """Seeks rather than reads, so that a decompression bomb costs no memory."""
    with opened(path) as file:
        file.seek(size)
        return bool(file.read(1))


def read_bytes(path: Path, limit: int) -> bytes:
    if exceeds(path, limit):
        raise too_large(path, limit)
    with opened(path) as file:
        return file.read()


def read_archive(path: Path) -> io.BytesIO:
    """A zip file, checked against the limits. `zipfile` never returns more than a member's declared size."""
    data = io.BytesIO(read_bytes(path, limits.ARCHIVE_BYTES))
    members = zipfile.ZipFile(data).infolist()
    if sum(member.file_size for member in members) > limits.ARCHIVE_BYTES:
        raise too_large(path, limits.ARCHIVE_BYTES)
    if len(members) > limits.ARCHIVE_FILES:
        raise LimitError(f"{path} holds more than the limit of {limits.ARCHIVE_FILES:,} files. Split it.")
    return data


@contextmanager
def parsing(path: Path, kind: str, remedy: str) -> Iterator[None]:
    """Around a library that has no error type of its own: damage surfaces as a dozen built-in ones."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            yield
    except ChatbotError:
        raise
    except Exception:
        raise ChatbotError(f"{path} is not a readable {kind}. {remedy}") from None


def read_text(path: Path, limit: int | None = None, encoding: str | None = None) -> str:
    """The whole file, with every line ending as `\\n`."""
    data = read_bytes(path, limit or limits.FILE_BYTES)
    text = _decoded_as(encoding, data, path) if encoding else _decoded(data, path)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not text or text.isspace():
        raise UnknownLayoutError(f"{path} is empty. Add rows to it, or name another file.")
    if text.count("\n") > limits.FILE_LINES:
        raise _too_many_lines(path)
    return text


def _decoded(data: bytes, path: Path) -> str:
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0, preemptive_behaviour=False)
    # The library ranks by how tidy the text looks, and can put mojibake above short, valid UTF-8.
    match = next((match for match in matches if "utf_8" in match.could_be_from_charset), matches.best())
    if match is None:
        raise ChatbotError(
            f"{path} is not text in UTF-8, UTF-16, GB18030 or Windows-1252. Save it as UTF-8, or give --encoding."
        )
    return str(match)


def _decoded_as(encoding: str, data: bytes, path: Path) -> str:
    try:
        return data.decode(encoding)
    except LookupError:
        raise ChatbotError(f"{encoding!r} is not an encoding. Give a name such as utf-8, big5 or cp1252.") from None
    except ValueError:
        raise ChatbotError(f"{path} is not text in {encoding}. Give another --encoding, or none.") from None


def split_lines(text: str) -> Iterator[str]:
    """Lines with their endings. `str.splitlines` would also cut at form feeds and U+2028, and copy the text."""
    return (match.group() for match in _LINE.finditer(text))


def stream_lines(path: Path) -> Generator[str, None, None]:
    """Lines with their endings, in bounded memory. A file too large to decode whole must be UTF-8."""
    if not exceeds(path, STREAMED_FROM_BYTES):
        yield from split_lines(read_text(path))
        return
    longest = limits.BENCHMARK_LINE_CHARACTERS
    with opened(path) as file, io.TextIOWrapper(file, "utf-8-sig") as text:
        number = characters = 0
        try:
            while line := text.readline(longest + 1):
                number += 1
                characters += len(line)
                if len(line) > longest:
                    raise LimitError(f"{path}, line {number}: longer than {longest:,} characters. Shorten it.")
                if characters > limits.BENCHMARK_BYTES:
                    raise too_large(path, limits.BENCHMARK_BYTES)
                if number > limits.FILE_LINES:
                    raise _too_many_lines(path)
                yield line
        except UnicodeDecodeError:
            raise ChatbotError(f"{path}, at or after line {number + 1}: not UTF-8. Save it as UTF-8.") from None


def tidy(text: str, path: Path, row: int) -> str:
    """One question, answer or message as it is stored: trimmed, and without what a database would refuse."""
    if len(text) > limits.CELL_CHARACTERS:
        raise too_long(path, row)
    if "\0" in text or not text.isascii():
        text = _UNSTORABLE.sub("", text)
    return text.strip()


def too_long(path: Path, row: int) -> LimitError:
    return LimitError(
        f"{path}, line {row}: a text is longer than the limit of {limits.CELL_CHARACTERS:,} characters. "
        "Shorten it, or close the quotation mark that it starts with."
    )


def too_deep(path: Path, row: int, limit: int = limits.NESTING) -> LimitError:
    return LimitError(f"{path}, line {row}: nested deeper than the limit of {limit} levels. Flatten it.")


def too_wide(path: Path, row: int) -> LimitError:
    return LimitError(f"{path}, line {row}: more than the limit of {limits.TABLE_COLUMNS:,} columns. Remove some.")


def _too_many_lines(path: Path) -> LimitError:
    return LimitError(f"{path} has more than the limit of {limits.FILE_LINES:,} lines. Split it into smaller files.")
