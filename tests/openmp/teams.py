"""What the tests of OpenMP share."""

import collections
from pathlib import Path

from reports import by, report
from tracefile import events

__all__ = ["by", "line_of", "report", "seconds", "visits"]

Visit = collections.namedtuple("Visit", "name location start end line")


def visits(directory):
    """Each Enter with its Leave, in the order of their ends."""
    found, stacks = [], collections.defaultdict(list)
    for event in events(directory):
        if event.kind == "Enter":
            stacks[event.location].append(event)
        elif event.kind == "Leave":
            enter = stacks[event.location].pop()
            site = enter.attributes.get("call site")
            line = site.source_code_location.line_number if site else 0
            found.append(Visit(enter.region, enter.location, enter.time, event.time, line))
    return found


def seconds(found, name):
    return sum(visit.end - visit.start for visit in found if visit.name == name) / 1e9


def line_of(source, mark):
    """The line of a file in this folder that has the comment `line: MARK`."""
    lines = Path(__file__).with_name(source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"line: {mark} " in line)
