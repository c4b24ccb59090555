"""A program's initialised variables, less the addresses in them."""

import re
from collections import defaultdict
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

_SECTIONS = (".data", ".noptrdata", ".rodata", ".data.rel.ro")
# What Go's linker writes about the program itself has its sizes and offsets.
_OF_THE_LINKER = re.compile(r"(runtime|go|type)[.:]|.*\.\.(inittask|stmp_\d+|dict\.)")
_WORD = 8


def read_variables(program: Path) -> dict[str, list[bytes]]:
    """Returns the contents of the variables of each name."""
    with program.open("rb") as file:
        elf, found = ELFFile(file), defaultdict(list)
        sections = list(elf.iter_sections())
        contents = {at: bytearray(each.data()) for at, each in enumerate(sections) if each.name in _SECTIONS}
        relocated = {
            entry["r_offset"]
            for table in sections
            if isinstance(table, RelocationSection)
            for entry in table.iter_relocations()
        }
        # A program with fixed addresses has no list of them, so whatever points into it is taken for one.
        loaded = [each for each in sections if each["sh_addr"] and elf["e_type"] == "ET_EXEC"]
        first = min((each["sh_addr"] for each in loaded), default=0)
        end = max((each["sh_addr"] + each["sh_size"] for each in loaded), default=0)
        tables = [
            each for each in sections if isinstance(each, SymbolTableSection) and each.name == ".symtab"
        ]
        for symbol in (each for table in tables for each in table.iter_symbols()):
            if symbol["st_shndx"] not in contents or _OF_THE_LINKER.match(symbol.name):
                continue
            address, size = symbol["st_value"], symbol["st_size"]
            start = address - sections[symbol["st_shndx"]]["sh_addr"]
            value = contents[symbol["st_shndx"]][start : start + size]
            for at in range(-address % _WORD, size - _WORD + 1, _WORD):
                if (
                    address + at in relocated
                    or first <= int.from_bytes(value[at : at + _WORD], "little") < end
                ):
                    value[at : at + _WORD] = bytes(_WORD)
            found[symbol.name].append(bytes(value))
    return {name: sorted(values) for name, values in found.items()}
