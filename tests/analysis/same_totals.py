"""Holds the totals that recorders kept against the report on the same job's whole trace."""

import json

from reports import close, run

# A table's key, what must be equal, and the times. A recorder knows its clock's rate less exactly.
TABLES = {
    "regions": (("name", "kind"), ("calls",), ("seconds", "self_seconds", "max")),
    "kernels": (("name",), ("calls",), ("seconds",)),
    "call_sites": (("name", "file", "line"), ("calls",), ("seconds",)),
    "copies": (("name",), ("calls", "bytes"), ("seconds",)),
    "message_sizes": (("min_bytes",), ("count", "bytes"), ()),
    "files": (("path", "interface"), ("read_bytes", "write_bytes", "opens", "reads", "writes", "syncs"), ("seconds",)),
}


def read(path):
    return json.loads(run("report", "--json", path).stdout)


def sums(report, table):
    keys, exact, timed = TABLES[table]
    found = {}
    for row in report[table]:
        figures = found.setdefault(tuple(row[key] for key in keys), dict.fromkeys(exact + timed, 0))
        for name in figures:
            figures[name] += row[name]
    return found


def same_totals(folder, *filled):
    """`folder` is of journal mode, which leaves both. The tables that are named must have rows."""
    totals, whole = read(f"{folder}/trace.summary"), read(folder)
    assert totals["ranks"] == whole["ranks"]
    for table, (_, exact, timed) in TABLES.items():
        kept, expected = sums(totals, table), sums(whole, table)
        assert expected or table not in filled, f"no {table}"
        assert kept.keys() == expected.keys(), (table, kept.keys() - expected.keys(), expected.keys() - kept.keys())
        for key, row in kept.items():
            other = expected[key]
            assert all(row[name] == other[name] for name in exact), (table, key, row, other)
            assert all(
                close(row[name], other[name], 0.002) or abs(row[name] - other[name]) < 2e-9 * row.get("calls", 1)
                for name in timed
            ), (table, key, row, other)
