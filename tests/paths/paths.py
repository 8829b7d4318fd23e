"""Call paths and sampled stacks, as lists of frames from the outermost inward."""

import collections
import pathlib

from tracefile import events

Frame = collections.namedtuple("Frame", "name file line description")


def frames(context):
    found = []
    while context:
        place, region = context.source_code_location, context.region
        found.append(Frame(region.name, pathlib.Path(place.file).name, place.line_number, region.description))
        context = context.parent
    return found[::-1]


def names(stack):
    return [frame.name for frame in stack]


def paths(region, directory="out"):
    """That of each call, or None."""
    leaves = (e for e in events(directory) if e.kind == "Leave" and e.region == region)
    return [frames(e.attributes["call path"]) if "call path" in e.attributes else None for e in leaves]


def site(region, directory="out"):
    first = next(e for e in events(directory) if e.kind == "Enter" and e.region == region)
    return frames(first.attributes["call site"])


def lines_with(path, text):
    return {number for number, line in enumerate(pathlib.Path(path).read_text().splitlines(), 1) if text in line}
