"""Usage: loosen-imports.py LIBRARY LINK-COMMAND...

Links the probe, and changes the file so that it loads beside any C library.

A traced program's children inherit LD_PRELOAD, and one that was built with musl or an older glibc does
not start if a preloaded library needs a symbol, a version or a loader that it lacks. So each import
becomes weak and loses its version, and the probe checks for itself that all were found. No linker has
options for this.
"""

import struct
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

SHT_DYNAMIC, SHT_DYNSYM, SHT_GNU_VERSYM = 6, 11, 0x6FFFFFFF
DT_NEEDED, DT_RELR = 1, 36
VERSION_TAGS = {0x6FFFFFF0, 0x6FFFFFFE, 0x6FFFFFFF}  # DT_VERSYM, DT_VERNEED, DT_VERNEEDNUM
STB_WEAK, VER_NDX_GLOBAL = 2, 1
SYMBOL, TAG = struct.Struct("=IBBHQQ"), struct.Struct("=qQ")


class Section(NamedTuple):
    kind: int
    offset: int
    size: int
    link: int


def read_sections(image: bytearray) -> list[Section]:
    table, entry_size, count = struct.unpack_from("=40xQ10xHH", image)
    return [Section(*struct.unpack_from("=4xI16xQQI", image, table + i * entry_size)) for i in range(count)]


def weaken_imports(image: bytearray, symbols: Section, versions: Section) -> None:
    for index in range(1, symbols.size // SYMBOL.size):
        place = symbols.offset + index * SYMBOL.size
        name, info, other, section, value, size = SYMBOL.unpack_from(image, place)
        if section == 0:
            SYMBOL.pack_into(image, place, name, STB_WEAK << 4 | info & 0xF, other, section, value, size)
            struct.pack_into("=H", image, versions.offset + 2 * index, VER_NDX_GLOBAL)


def drop_requirements(image: bytearray, dynamic: Section, names: Section) -> None:
    end = dynamic.offset + dynamic.size
    kept = b""
    for tag, value in TAG.iter_unpack(bytes(image[dynamic.offset : end])):
        if tag == DT_RELR:
            sys.exit("older loaders can't read packed relocations: take -z pack-relative-relocs out of LDFLAGS")
        is_loader = tag == DT_NEEDED and image.startswith(b"ld-linux", names.offset + value)
        if tag not in VERSION_TAGS and not is_loader:
            kept += TAG.pack(tag, value)
    image[dynamic.offset : end] = kept.ljust(dynamic.size, b"\0")


def main(library: str, *command: str) -> None:
    path = Path(f"{library}.new")
    if status := subprocess.call([*command, "-o", path]):
        sys.exit(status)
    image = bytearray(path.read_bytes())
    sections = read_sections(image)
    by_kind = {section.kind: section for section in sections}
    weaken_imports(image, by_kind[SHT_DYNSYM], by_kind[SHT_GNU_VERSYM])
    drop_requirements(image, by_kind[SHT_DYNAMIC], sections[by_kind[SHT_DYNAMIC].link])
    path.write_bytes(image)
    path.replace(library)


if __name__ == "__main__":
    main(*sys.argv[1:])
