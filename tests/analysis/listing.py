"""Compares the output of list-events with what OTF2's own reader finds."""

import collections
import numbers

import otf2

MESSAGE = ("communicator", "msg_tag", "msg_length")
COLLECTIVE = ("communicator", "root", "size_sent", "size_received")
TRANSFER = ("remote", "bytes", "matching_id")
FIELDS = {
    "Enter": ("region",),
    "Leave": ("region",),
    "MpiSend": ("receiver", *MESSAGE),
    "MpiIsend": ("receiver", *MESSAGE, "request_id"),
    "MpiRecv": ("sender", *MESSAGE),
    "MpiIrecv": ("sender", *MESSAGE, "request_id"),
    "MpiIsendComplete": ("request_id",),
    "MpiIrecvRequest": ("request_id",),
    "MpiCollectiveEnd": COLLECTIVE,
    "NonBlockingCollectiveComplete": (*COLLECTIVE, "request_id"),
    "RmaPut": TRANSFER,
    "RmaGet": TRANSFER,
    "RmaOpCompleteBlocking": ("matching_id",),
    "ParameterUnsignedInt": ("value",),
    "Metric": ("values",),
}


def words(value):
    if isinstance(value, list | tuple):
        return [f"{number:.17g}" for number in value]
    if isinstance(value, otf2.definitions.Comm):
        return [str(len(value.group.members))]
    return [value.name if isinstance(value, otf2.definitions.Region) else str(value)]


def compare(anchor, listing):
    ours = collections.defaultdict(collections.deque)
    with open(listing) as file:
        for line in file:
            location, *fields = line.rstrip("\n").split("\t")
            ours[int(location)].append(fields)
    compared = 0
    with otf2.reader.open(anchor) as trace:
        clock = trace.definitions.clock_properties
        for location, event in trace.events:
            time, *fields = ours[location._ref].popleft()
            assert abs(int(time) - (event.time - clock.global_offset) * 10**9 / clock.timer_resolution) <= 1, (
                event,
                time,
            )
            if type(event).__name__ in FIELDS:
                theirs = [word for name in FIELDS[type(event).__name__] for word in words(getattr(event, name))]
                theirs += [
                    value if isinstance(value, str) else f"{value:.17g}"
                    for value in (event.attributes or {}).values()
                    if isinstance(value, str | numbers.Number)
                ]
                assert fields == theirs, (event, fields, theirs)
                compared += 1
    assert compared and not any(ours.values())
