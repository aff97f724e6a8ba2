"""Finding a CSV table's header, and reading the rows below it."""

import csv
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from .streams import MAX_RECORD_CHARS, NOT_UTF8, FormatError, Lines, Source, read_lines

_MAX_TITLE_LINES = 50


def read_table(
    source: Source, required: Collection[str], aliases: Mapping[str, str] = {}
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number, and its cells by column. Stops at the first bad row."""
    table = Table(source, read_lines(source), required, aliases)
    for number, cells in table.rows(skip_spaces=table.is_spaced):
        if isinstance(cells, str):
            raise FormatError(source, number, cells)
        cells += [""] * (len(table.columns) - len(cells))
        yield number, {name: cell for name, cell in zip(table.columns, cells, strict=False) if name}


def column_names(cells: list[str], aliases: Mapping[str, str] = {}) -> list[str]:
    """In lower case, with underscores."""
    names = ["_".join(cell.lower().replace("-", " ").split()).strip('"\ufeff') for cell in cells]
    # An alias gives way to a column that has the proper name.
    return [name if aliases.get(name) in names else aliases.get(name, name) for name in names]


class Table:
    """The header is the first line that names the `required` columns. It settles the delimiter.

    header: Its cells as typed. `columns` holds their `column_names`.
    """

    def __init__(
        self, source: Source, lines: Lines, required: Collection[str], aliases: Mapping[str, str]
    ):
        csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
        self._source, self._lines, self._aliases = source, lines, aliases
        number, line, self._delimiter, self.header = self._find_header(required)
        self.columns = column_names(self.header, aliases)
        self.is_spaced = f"{self._delimiter} " in line
        named = [name for name in self.columns if name]
        if len(set(named)) < len(named):
            twice = max(named, key=named.count)
            raise FormatError(source, number, f"two columns both mean {twice!r}.")

    def rows(self, *, skip_spaces: bool = False) -> Iterator[tuple[int, list[str] | str]]:
        """Each row's cells, or else why it is bad. Skips empty rows and repeats of the header."""
        unread, taken = deque[tuple[int, str]](), []

        def take() -> Iterator[str]:
            while line := unread.popleft() if unread else next(self._lines, None):
                taken.append(line)
                yield line[1]

        while True:
            taken.clear()
            reader = csv.reader(
                take(), delimiter=self._delimiter, skipinitialspace=skip_spaces, strict=True
            )
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                # An unclosed quotation mark swallows the rows after it, so read those again.
                unread.extendleft(reversed(taken[1:]))
                yield taken[0][0], f"the row is not valid CSV ({error}). Check its quotation marks."
                continue
            number, delimiter = taken[0][0], self._delimiter
            if len(self.columns) == 1:
                cells = [delimiter.join(cells)]
            if any(map(str.strip, cells[len(self.columns) :])):
                advice = f"Quote cells that hold {delimiter!r}."
                yield number, f"the row has more cells than the header. {advice}"
            elif any(map(str.strip, cells)) and column_names(cells, self._aliases) != self.columns:
                yield number, cells

    def _find_header(self, required: Collection[str]) -> tuple[int, str, str, list[str]]:
        for number, line in islice(self._lines, _MAX_TITLE_LINES):
            if number == 1 and "\0" in line:
                raise FormatError(self._source, None, NOT_UTF8)
            for delimiter in sorted(",;\t|", key=line.count, reverse=True):
                cells = next(csv.reader([line], delimiter=delimiter))
                if set(required) <= set(column_names(cells, self._aliases)):
                    return number, line, delimiter, cells
        cause = f"found no header row that names {', '.join(required)}."
        raise FormatError(self._source, None, cause)
