"""Usage: generate.py wrappers|slots TABLE

Prints C for a table of a GPU library's functions: its wrappers, or an enumeration of its entries.

A table holds entries, separated by white space, under headings. `#` starts a comment.

    [API DOMAIN CLASS FLAG...]  how the entries below are traced: the enumerators of gw_api, gw_domain,
                                gw_class and gw_function_flags, without their prefixes. An API named
                                LIBRARY_PART is a part of LIBRARY
    name                        a function whose arguments are passed on unread, whatever they are
    name(parameter, ...)        one with the given parameters
    name[_spt]                  both `name` and `name_spt`
    name/symbol                 which the library exports as `symbol`
    -name                       not wrapped

A parameter is `_` or a field of struct gw_TABLE_arguments, which gets its value. It is an integer or a
pointer unless `:type` follows, for gw_type. `field=value` sets a field and is no parameter. Calls that
set fields go through gw_TABLE_begin() and gw_TABLE_end().
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# Integer registers and stack words: enough for a 64-byte structure passed by value.
OPAQUE = ["_"] * 14
HEADING = r"\[(?P<heading>[\w ]+)\]"
ENTRY = r"(?P<name>-?\w+)(?P<spt>\[_spt\])?(/(?P<symbol>\w+))?(\((?P<list>.*?)\))?"
TOKEN = re.compile(rf"{HEADING}|{ENTRY}|\S")


class Function(NamedTuple):
    name: str
    symbol: str
    heading: list[str]
    parameters: list[str]
    wrapped: bool


def read(table: Path) -> Iterator[Function]:
    heading: list[str] = []
    for token in TOKEN.finditer(re.sub(r"#.*|\n", " ", table.read_text())):
        if token["heading"]:
            heading = token["heading"].split()
        elif token["name"] and len(heading) >= 3:
            name, wrapped = token["name"].lstrip("-"), token["name"][0] != "-"
            parameters = OPAQUE if token["list"] is None else token["list"].replace(",", " ").split()
            yield Function(name, token["symbol"] or name, heading, parameters, wrapped)
            if token["spt"]:
                yield Function(f"{name}_spt", f"{name}_spt", [*heading, "PER_THREAD"], parameters, wrapped)
        else:
            sys.exit(f"{table}: unexpected '{token.string[token.start() :][:30]}'")


def wrapper(stem: str, index: int, function: Function) -> str:
    declarations: list[str] = []
    fields: list[str] = []
    for parameter in function.parameters:
        if "=" in parameter:
            fields.append(f".{parameter}")
            continue
        field, _, kind = parameter.partition(":")
        if field != "_":
            fields.append(f".{field} = a{len(declarations)}")
        declarations.append(f"gw_{kind or 'word'} a{len(declarations)}")
    values = ", ".join(f"a{i}" for i in range(len(declarations)))
    name, entry = f"wrap_{function.symbol}", f"&functions[{index}]"
    if fields:
        begin = (
            f"const struct gw_{stem}_arguments arguments = {{{', '.join(fields)}}};\n"
            f"    gw_{stem}_begin(&call, {entry}, GW_CALLER, &arguments);"
        )
        end = f"gw_{stem}_end(&call, &arguments, (int)result);"
    else:
        begin, end = f"gw_gpu_begin(&call, {entry}, GW_CALLER, GW_STREAM_UNKNOWN);", "gw_gpu_end(&call);"
    if "GPU_QUERY" in function.heading:
        end = f"call.missed = (int)result == GW_NOT_READY;\n    {end}"
    return f"""
static gw_word {name}({", ".join(declarations) or "void"})
{{
    struct gw_gpu_call call;
    __typeof__({name}) *real = GW_REAL(&call, {entry});
    {begin}
    GW_GPU_UNWINDABLE();
    gw_word result = real({values});
    {end}
    return result;
}}"""


def description(function: Function) -> str:
    api, domain, cls, *flags = function.heading
    bits = " | ".join(f"GW_FUNCTION_{flag}" for flag in flags) or "0"
    return (
        f'    {{.region = {{"{function.name}", GW_API_{api}, GW_CLASS_{cls}}},\n'
        f"     .library = GW_API_{api.partition('_')[0]}, .domain = GW_DOMAIN_{domain},\n"
        f"     .flags = {bits}, .wrapper = (void *)wrap_{function.symbol}, GW_PLACE({function.symbol})}},"
    )


def main(mode: str, path: str) -> None:
    table = Path(path)
    functions = list(read(table))
    print(f"/* Generated from {table.name}. */")
    if mode == "slots":
        print(*(f"GW_SLOT_{function.symbol}," for function in functions), sep="\n")
        return
    functions = sorted((each for each in functions if each.wrapped), key=lambda function: function.symbol)
    print(f"static struct gw_function functions[{len(functions)}];")
    print(*(wrapper(table.stem, *numbered) for numbered in enumerate(functions)), sep="\n")
    print(f"static struct gw_function functions[{len(functions)}] = {{", *map(description, functions), "};", sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
