"""The blocks of journals and job files, and the windows of a job, for journal.bats."""

import collections
import pathlib
import re
import struct
import subprocess

from records import Archive

FILE_HEAD, BLOCK_HEAD = 24, struct.Struct("=IIQQ")
MOMENT, KEY_FRAME = 3, 35

Block = collections.namedtuple("Block", "kind start end payload")


def blocks(path):
    content, at = pathlib.Path(path).read_bytes(), FILE_HEAD
    while at < len(content):
        kind, _, size, _ = BLOCK_HEAD.unpack_from(content, at)
        end = at + BLOCK_HEAD.size + size
        yield Block(kind, at, end, content[end - size : end])
        at = end


def key_frames(path):
    """Their times, in seconds from the journal's start."""
    start = next(struct.unpack_from("=Qq", block.payload)[1] for block in blocks(path) if block.kind == MOMENT)
    frames = (struct.unpack_from("=QQq", block.payload) for block in blocks(path) if block.kind == KEY_FRAME)
    return [(raw - start) / 1e9 for *_, raw in frames]


def drop_key_frames(path):
    content = path.read_bytes()
    kept = (content[block.start : block.end] for block in blocks(path) if block.kind != KEY_FRAME)
    path.write_bytes(content[:FILE_HEAD] + b"".join(kept))


def output(*command):
    done = subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 0, (command, done.stdout)
    return done.stdout


def window(job, start, end, *options):
    """Returns a new folder with that archive."""
    folder = f"{pathlib.Path(job).name}-{start:.4f}-{end:.4f}"
    output("gpuwrap", "export", "--format", "otf2", "--from", f"{start:.4f}", "--to", f"{end:.4f}", "-d", folder,
           *options, job)
    return folder


def validate(folder, *options):
    output("otf2-print", "--silent", "-Werror", f"{folder}/trace.otf2")
    output("check-archive", f"{folder}/trace.otf2", *options)


def send_times(folder):
    """In seconds. OTF2's own Python reader can't read an archive that has intercommunicators."""
    text = output("otf2-print", "-A", f"{folder}/trace.otf2")
    (start,) = re.findall(r"Global Offset: (\d+)", text)
    return [(int(time) - int(start)) / 1e9 for time in re.findall(r"^MPI_ISEND +\d+ +(\d+)", text, re.MULTILINE)]


def contents(folder):
    """Each rank's calls with their records; and then the records outside calls."""
    archive = Archive(folder)
    return {
        rank: [(call.name, call.depth, call.records) for call in calls] + archive.outside[rank]
        for rank, calls in archive.calls.items()
    }
