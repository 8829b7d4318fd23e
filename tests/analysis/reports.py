"""Runs gpuwrap report, and checks what must hold of every report."""

import json
import os
import subprocess


def run(*arguments, check=True):
    """Runs a subcommand; with the sanitized build if READER names it."""
    command = [os.environ.get("READER", "gpuwrap"), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert not check or done.returncode == 0, done.stderr
    return done


def report(trace, *options):
    found = json.loads(run("report", "--json", *options, trace).stdout)
    assert close(sum(row["seconds"] for row in found["breakdown"]), found["seconds"]), found["breakdown"]
    assert sum(row["seconds"] for row in found["critical_path"]) <= found["seconds"] + 1e-8
    costs = [finding["seconds"] for finding in found["findings"]]
    assert costs == sorted(costs, reverse=True)
    for finding in found["findings"]:
        assert found["from"] <= finding["worst"]["from"] <= finding["worst"]["to"] <= found["to"], finding
        assert all(finding[key] and finding[key] in finding["text"] for key in ("headline", "evidence", "advice"))
        assert finding["place"] and finding["rank"] == (finding["ranks"][0] if len(finding["ranks"]) == 1 else None)
        assert found["from"] <= finding["from"] <= finding["to"] <= found["to"], finding
        assert 0 <= finding["seconds_shared"] <= finding["seconds"] <= found["seconds"], finding
    return found


def close(a, b, share=1e-6):
    return abs(a - b) <= share * abs(b) + 2e-8


def by(rows, key="name", value="seconds"):
    return {row[key]: row[value] for row in rows}


def first_finding(found, kind, rank, seconds, share=0.1):
    """Asserts that the costliest finding is this one, and returns its text. `rank` may be a list."""
    assert found["findings"], "nothing stands out"
    first = found["findings"][0]
    print(f"{first['kind']} on ranks {first['ranks']}: {first['seconds']:.3f} s for {seconds:.3f} s planted")
    ranks = rank if isinstance(rank, list) else [rank]
    assert (first["kind"], first["ranks"]) == (kind, ranks), found["findings"]
    assert close(first["seconds"], seconds, share), found["findings"]
    return first["text"]
