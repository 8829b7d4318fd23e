"""What the tests of file I/O share."""

from pathlib import Path

from tracefile import table


def files(directory="out", rank=0):
    """A rank's rows of /files by path, which is relative if it is in the current folder."""
    rows = [row for row in table(directory, "files") if row["rank"] == rank]
    found = {row["path"].removeprefix(f"{Path.cwd()}/"): row for row in rows}
    assert len(found) == len(rows)
    return found


def expect(row, **wanted):
    assert {key: row[key] for key in wanted} == wanted, row


def line_of(mark):
    lines = Path(__file__).with_name("scenes.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"line: {mark} " in line)
