"""Reads gpuwrap's results for the tests, through OTF2's and HDF5's own Python modules."""

import collections
import pathlib

import h5py
import otf2

Event = collections.namedtuple("Event", "kind time location process region attributes record group")


def events(directory, name="trace", counters=False, samples=False):
    """Every event in time order; those of the counters that are read ten times a second only if `counters`.

    `kind` is OTF2's record name, `location`, its `group` and `process` are names (a stream's process is its
    creator), `region` is the innermost open one, `attributes` go by name, and `record` has the record's own
    fields. `time` counts from the start of the archive, as in the tables.
    """
    found, stacks = [], collections.defaultdict(list)
    with otf2.reader.open(f"{directory}/{name}.otf2") as archive:
        start = archive.definitions.clock_properties.global_offset
        for location, record in archive.events:
            if (location.name.endswith(" counters") and not counters) or (location.name == "Samples" and not samples):
                continue
            kind, stack, group = type(record).__name__, stacks[location], location.group
            if kind == "Enter":
                stack.append(record.region.name)
            attributes = {key.name: value for key, value in (record.attributes or {}).items()}
            process = (group.creating_location_group or group).name
            time, region = record.time - start, stack[-1] if stack else None
            found.append(Event(kind, time, location.name, process, region, attributes, record, group.name))
            if kind == "Leave":
                stack.pop()
    return found


def table(directory, path, name="trace"):
    """The rows of an HDF5 table as dictionaries, with text and enumerated columns decoded."""
    with h5py.File(f"{directory}/{name}.h5") as file:
        names, columns = file["names"].asstr()[:], {}
        for key, column in file[path].items():
            values = column[:].tolist()
            if labels := h5py.check_enum_dtype(column.dtype):
                values = [next(label for label, number in labels.items() if number == v) for v in values]
            elif column.attrs["units"] == "index into /names":
                values = [names[v] if v >= 0 else None for v in values]
            columns[key] = values
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def calls(directory, rank=None):
    """Calls by region name, from /profile, on one rank or all."""
    counts = collections.Counter()
    for row in table(directory, "profile"):
        if rank in (None, row["rank"]):
            counts[row["name"]] += row["calls"]
    return counts


def summary(directory):
    return pathlib.Path(directory, "summary.txt").read_text()
