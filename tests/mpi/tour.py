"""Turns tour.txt into a program in one of MPI's four languages, and checks a trace of it.

    tour.py write LANGUAGE VERSION           LANGUAGE: c, mpif, mpi or f08; VERSION: MPI's
    tour.py check LANGUAGE VERSION DIRECTORY
"""

import pathlib
import re
import sys
from typing import NamedTuple

RANKS = 3
# name: (C type, length). A length of 0 is a scalar.
VARIABLES = {
    **dict.fromkeys(["a", "b", "mem"], ("int", 4096)),
    **dict.fromkeys(["n", "m", "at", "ix"], ("int", 8)),
    **dict.fromkeys(["i", "k"], ("int", 0)),
    "bn": ("MPI_Count", 8),
    **dict.fromkeys(["c", "d", "e", "half", "inter"], ("MPI_Comm", 0)),
    **dict.fromkeys(["g", "h"], ("MPI_Group", 0)),
    **dict.fromkeys(["disp", "size", "base"], ("MPI_Aint", 0)),
    "bat": ("MPI_Aint", 8), "big": ("MPI_Count", 0), "off": ("MPI_Offset", 0), "flag": ("bool", 0),
    "open": ("bool", 2), "keep": ("bool", 2), "q": ("MPI_Request", 8), "s": ("MPI_Status", 0),
    "t": ("MPI_Datatype", 0), "ts": ("MPI_Datatype", 8), "msg": ("MPI_Message", 0), "msg2": ("MPI_Message", 0),
    "w": ("MPI_Win", 0), "f": ("MPI_File", 0),
}  # fmt: skip
SHORT = {"W": "COMM_WORLD", "I": "INTEGER", "D": "DOUBLE_PRECISION", "NS": "STATUS_IGNORE", "NSS": "STATUSES_IGNORE",
         "NI": "INFO_NULL", "NT": "DATATYPE_NULL"}  # fmt: skip
FORTRAN_TYPES = {"int": "integer", "bool": "logical", "MPI_Aint": "integer(MPI_ADDRESS_KIND)",
                 "MPI_Offset": "integer(MPI_OFFSET_KIND)", "MPI_Count": "integer(MPI_COUNT_KIND)"}  # fmt: skip


class Step(NamedTuple):
    line: int
    polls: bool
    words: list
    records: list


def steps(rank, language, version):
    scope = {"r": rank, "next": (rank + 1) % RANKS, "prev": (rank - 1) % RANKS}
    wanted = True
    for number, line in enumerate(pathlib.Path(__file__).with_name("tour.txt").read_text().splitlines(), 1):
        line = line.partition("#")[0].strip()
        if line.startswith("if "):
            wanted = eval(line[3:], {"language": language, "version": version})
        elif line and wanted:
            ranks, line = re.fullmatch(r"(?:(\d+): )?(.*)", line).groups()
            if not ranks or str(rank) in ranks:
                call, _, records = re.sub(r"\{(.*?)\}", lambda found: str(eval(found[1], scope)), line).partition("=>")
                words = call.removeprefix("poll ").split()
                yield Step(number, call.startswith("poll "), words, [r.strip() for r in records.split(";") if r])


def constant(text):
    return "MPI_" + SHORT.get(text, text) if text[0].isupper() else text


class C:
    head = ["#include <mpi.h>", "enum { no, yes };", "int main(void) {", "MPI_Init(0, 0);"]
    tail = ["MPI_Finalize();", "}"]

    def declare(self, name, kind, length):
        return f"static {kind.replace('bool', 'int')} {name}{f'[{length}]' if length else ''};"

    def assign(self, name, index, value):
        return f"{name}{'' if index is None else f'[{index}]'} = {constant(value)};"

    def call(self, name, arguments):
        return f"MPI_{name}({', '.join(map(constant, arguments))});"

    def poll(self, call):
        return [f"do {call} while (!flag);"]

    def on(self, rank, lines):
        return [f"if (rank == {rank}) {{", *lines, "}"]


class Fortran:
    def __init__(self, language):
        self.modern = language == "f08"
        interface = {"mpif": "include 'mpif.h'", "mpi": "use mpi", "f08": "use mpi_f08"}[language]
        self.head = [interface, "integer ierror", "logical, parameter :: no = .false., yes = .true."]
        self.head.append(self.call("Init", []))
        self.tail = [self.call("Finalize", []), "end"]

    def declare(self, name, kind, length):
        if kind == "MPI_Status" and not self.modern:
            length = "MPI_STATUS_SIZE"
        handle = f"type({kind})" if self.modern else "integer"
        return f"{FORTRAN_TYPES.get(kind, handle)}, save :: {name}{f'({length})' if length else ''}"

    def assign(self, name, index, value):
        return f"{name}{'' if index is None else f'({index + 1})'} = {constant(value)}"

    def call(self, name, arguments):
        arguments = [re.sub(r"\[(\d+)\]", lambda i: f"({int(i[1]) + 1})", constant(a).lstrip("&")) for a in arguments]
        if not self.modern and name != "Pcontrol":  # mpi_f08 runs without its optional ierror
            arguments.append("ierror")
        return f"call MPI_{name.removesuffix('_c')}({', '.join(arguments)})"

    def poll(self, call):
        return ["do", call, "if (flag) exit", "end do"]

    def on(self, rank, lines):
        return [f"if (rank == {rank}) then", *lines, "end if"]


def statements(writer, step):
    name, *arguments = step.words
    if name == "set":
        variable, *values = arguments
        return [writer.assign(variable, i if VARIABLES[variable][1] else None, v) for i, v in enumerate(values)]
    call = writer.call(name, arguments)
    return writer.poll(call) if step.polls else [call]


def write(language, version):
    writer = C() if language == "c" else Fortran(language)
    variables = [writer.declare(name, *shape) for name, shape in {**VARIABLES, "rank": ("int", 0)}.items()]
    lines = [*writer.head[:-1], *variables, writer.head[-1], writer.call("Comm_rank", ["W", "&rank"])]
    for rank in range(RANKS):
        lines += writer.on(rank, [text for step in steps(rank, language, version) for text in statements(writer, step)])
    print(*lines, *writer.tail, sep="\n")


def check(language, version, directory):
    from records import Archive

    archive, wrong, total = Archive(directory), [], 0
    for rank in range(RANKS):
        # Some MPIs call a few of their own functions by their public names.
        calls = [call for call in archive.calls[rank] if not call.depth or call.records]
        assert [call.name for call in calls[:2]] == ["Init", "Comm_rank"], calls[:2]
        position, paused, outside = 2, False, []
        for step in steps(rank, language, version):
            name = step.words[0]
            paused &= step.words != ["Pcontrol", "1"]
            if name == "set" or paused:
                outside += step.records
                continue
            paused = step.words == ["Pcontrol", "0"]
            while step.polls and calls[position].name == name and calls[position].records in ([], ["test"]):
                position += 1
            call, position, total = calls[position], position + 1, total + 1
            assert call.name == name, f"rank {rank}, line {step.line}: {name} expected, {call} found"
            if sorted(call.records) != sorted(step.records):
                wrong.append(f"rank {rank}, line {step.line}: {name} has {call.records}, not {step.records}")
        assert [call.name for call in calls[position:]] == ["Finalize"], calls[position:]
        assert archive.outside[rank] == outside, archive.outside[rank]
    assert not wrong, "\n".join(wrong)
    print(total, "calls have the expected records")


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](sys.argv[2], int(sys.argv[3]), *sys.argv[4:])
