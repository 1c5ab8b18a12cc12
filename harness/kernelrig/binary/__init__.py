"""Reading what a compiler made: ELF files and archives, their DWARF, and instructions."""
