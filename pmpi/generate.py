"""Writes the probe's tables of MPI functions, from functions.txt and the prototypes in each mpi.h.

Every MPI argument is an integer or a pointer, so the probe needs to know only how many
there are. The result therefore serves every ABI.
"""

from __future__ import annotations

import argparse
import fnmatch
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

HEADERS = """
#define OMPI_OMIT_MPI1_COMPAT_DECLS 0
#include <mpi.h>
#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif
"""
PROTOTYPE = re.compile(r"\bint\s+(MPIX?_[A-Z][a-z0-9_]*)\s*\(([^()]*)\)")
# Fortran has a second form of these, which takes a TYPE(C_PTR).
WITH_C_POINTER = {"MPI_Alloc_mem", "MPI_Win_allocate", "MPI_Win_allocate_shared", "MPI_Win_shared_query"}
ARRAY_WORDS = (6, 8, 14)  # as in entry.h


@dataclass(frozen=True)
class Row:
    """What the table says of a function."""

    cls: str = "MPI_CALL"
    handler: str = "plain"
    details: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()


@dataclass
class Table:
    rows: dict[str, Row] = field(default_factory=dict)
    unwrapped: list[str] = field(default_factory=list)
    hot: list[str] = field(default_factory=list)

    def add(self, name: str, row: Row) -> None:
        if name in self.rows:
            sys.exit(f"{name} is in the table twice")
        self.rows[name] = row

    def find(self, name: str) -> Row | None:
        """None for a function that is not wrapped."""
        if row := self.rows.get(name):
            return row
        if row := self.rows.get(name.removesuffix("_c")):
            return replace(row, details=(*row.details, "large"))
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in self.unwrapped):
            return None
        return next((row for each, row in self.rows.items() if each[-1] == "*" and name.startswith(each[:-1])), Row())


@dataclass(frozen=True)
class Entry:
    """One way into a function, and the symbols that lead to it."""

    language: str
    words: int
    symbols: list[str]


def full_name(name: str) -> str:
    return name if name.startswith("MPIX_") else f"MPI_{name}"


def forms(name: str, row: Row) -> Iterator[tuple[str, Row]]:
    if "forms" not in row.details:
        yield full_name(name), row
        return
    row = replace(row, details=tuple(detail for detail in row.details if detail != "forms"))
    persistent = replace(row, details=(*row.details, "persistent"), arguments=(*row.arguments, "-", "request"))
    yield f"MPI_{name}", row
    yield f"MPI_I{name.lower()}", replace(row, arguments=(*row.arguments, "request"))
    yield f"MPI_{name}_init", persistent
    yield f"MPIX_{name}_init", persistent


def read_table(path: Path) -> Table:
    table, cls = Table(), ""
    for line in path.read_text().splitlines():
        names, _, rest = line.partition("#")[0].partition("=")
        how, _, arguments = rest.partition(":")
        handler, *details = how.split() or ["plain"]
        for name in names.split():
            if name.startswith("["):
                cls = name.strip("[]")
            elif cls == "UNWRAPPED":
                table.unwrapped.append(full_name(name))
            else:
                if name.endswith("!"):
                    table.hot.append(full_name(name := name[:-1]))
                for form, row in forms(name, Row(cls, handler, tuple(details), tuple(arguments.split()))):
                    table.add(form, row)
    return table


def read_prototypes(compiler: str, folder: str) -> dict[str, list[str]]:
    """The parameters of each function that the mpi.h in a folder declares."""
    command = [*shlex.split(compiler), "-E", "-P", "-I", folder, "-x", "c", "-"]
    text = subprocess.run(command, input=HEADERS, stdout=subprocess.PIPE, text=True, check=True).stdout
    text = re.sub(r"\btypedef\b[^;]*;", "", text)
    return {
        name: [parameter for parameter in map(str.strip, parameters.split(",")) if parameter not in ("", "void", "...")]
        for name, parameters in PROTOTYPE.findall(text)
    }


def fortran_count(parameters: list[str]) -> int:
    """How many arguments come before `ierror`: Fortran has no argc and argv."""
    return len(parameters) - (2 if parameters and parameters[0].endswith("argc") else 0)


def manglings(name: str) -> list[str]:
    return [name.upper(), name.lower(), name.lower() + "_", name.lower() + "__"]


def entries(name: str, parameters: list[str]) -> Iterator[Entry]:
    yield Entry("C", len(parameters), [name])
    if name.startswith("MPI_T_"):
        return
    # The length of each string follows `ierror`.
    words = fortran_count(parameters) + 1 + sum(bool(re.search(r"\bchar\b", each)) for each in parameters)
    stem = name.lower().removesuffix("_c")
    if not name.endswith("_c"):
        yield Entry("MPIF", words, manglings(name))
    if name in WITH_C_POINTER:
        yield Entry("MPIF", words, manglings(name + "_cptr"))
    patterns = ["{}_c_{}_", "{}_{}_c_", "{}_{}_large_"] if name.endswith("_c") else ["{}_{}_"]
    yield Entry("F08", words, [pattern.format(stem, "f08") for pattern in patterns])
    if any(re.search(r"\bvoid\b", each) for each in parameters):
        yield Entry("F08TS", words, [pattern.format(stem, "f08ts") for pattern in patterns])


def function_source(name: str, row: Row, parameters: list[str]) -> str:
    if row.handler != "plain" and len(row.arguments) != len(parameters):
        sys.exit(f"the table gives {name} {len(row.arguments)} arguments, and mpi.h {len(parameters)}")
    places = [f"[GW_ARG_{each}] = {place}" for place, each in enumerate(row.arguments, 1) if each != "-"]
    if row.handler != "pcontrol":
        places.append(f"[GW_ARG_ierror] = {fortran_count(parameters) + 1}")
    flags = " | ".join(f"GW_MPI_{each.upper()}" for each in row.details if each.islower()) or "0"
    code = next((f"GW_{each}" for each in row.details if each.isupper()), "0")
    region = f'{{"{name}", GW_API_MPI, GW_CLASS_{row.cls}}}'
    return f"{{{region}, GW_HANDLER_{row.handler}, {code}, {flags}, {{{', '.join(places)}}}}}"


def frame(words: int) -> tuple[str, str]:
    """An entry point's parameter list, and the declaration that puts them in an array."""
    names = [f"a{place}" for place in range(max(words, ARRAY_WORDS[0]))]
    size = next(size for size in ARRAY_WORDS if size >= words)
    return f"({', '.join('uintptr_t ' + each for each in names)})", f"uintptr_t args[{size}] = {{{', '.join(names)}}}"


def source(table: Table, prototypes: dict[str, list[str]]) -> Iterator[str]:
    functions: list[str] = []
    symbols: dict[str, str] = {}
    for name, parameters in sorted(prototypes.items()):
        if row := table.find(name):
            for entry in entries(name, parameters):
                for symbol in entry.symbols:
                    symbols[symbol] = f"{len(functions)}, GW_MPI_{entry.language}, {entry.words}"
            functions.append(function_source(name, row, parameters))

    yield '/* Written by pmpi/generate.py. */\n#include "pmpi/probe/internal.h"\n'
    yield "const struct gw_mpi_function gw_mpi_functions[] = {"
    yield from (f"    {function}," for function in functions)
    yield "};\nconst struct gw_mpi_symbol gw_mpi_symbols[] = {"
    yield from (f'    {{"{symbol}", {fields}}},' for symbol, fields in sorted(symbols.items()))
    yield f"}};\nconst size_t gw_mpi_function_count = {len(functions)}, gw_mpi_symbol_count = {len(symbols)};"
    yield f"bool gw_mpi_has_inner_tool[{len(functions)}];"


def hot_source(table: Table, prototypes: dict[str, list[str]]) -> Iterator[str]:
    """What pmpi/plugin.c includes: each hot function's own entry point for C, and its runner for Fortran."""
    yield "/* Written by pmpi/generate.py. */"
    for name in table.hot:
        row, words = table.rows[name], len(prototypes[name])
        parameters, array = frame(words)
        constants = f"&function_{name}, gw_mpi_on_{row.handler}"
        yield f"""
static const struct gw_mpi_function function_{name} = {function_source(name, row, prototypes[name])};
static struct gw_mpi_entry c_entry_{name};
static __attribute__((flatten)) int c_{name}{parameters}
{{
    {array};
    return run(&c_entry_{name}, args, GW_CALLER, {constants}, {words}, false, false);
}}
static __attribute__((flatten)) int fortran_{name}(struct gw_mpi_entry *entry, uintptr_t *args, const void *caller)
{{
    return run(entry, args, caller, {constants}, {words + 1}, true, true);
}}"""
    yield "static const struct hot hot_functions[] = {"
    yield from (f'    {{"{name}", (void *)c_{name}, &c_entry_{name}, fortran_{name}}},' for name in table.hot)
    yield "};"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cc", default="cc", help="the C compiler, used to preprocess mpi.h")
    parser.add_argument("--hot", action="store_true", help="write the plugins' hot functions instead")
    parser.add_argument("table", type=Path)
    parser.add_argument("folders", nargs="+", metavar="FOLDER", help="where an mpi.h is")
    options = parser.parse_args()
    prototypes: dict[str, list[str]] = {}
    for folder in options.folders:
        prototypes |= read_prototypes(options.cc, folder)
    print(*(hot_source if options.hot else source)(read_table(options.table), prototypes), sep="\n")


if __name__ == "__main__":
    main()
