/* Where an ELF file says that code of each instruction set begins, and data among the code. */
#pragma once

#include "image/elf_file.h"
#include "sample/image.h"

/* In rising order, and none overlaps another. */
typedef AT_VECTOR(struct at_mark) at_marks;

/* Reads .symtab, or else .dynsym. False without memory. */
AT_MUST_USE bool at_marks_read(at_marks *marks, const struct at_elf *elf);

/* NULL if no mark covers the address. */
const struct at_mark *at_marks_find(const at_marks *marks, uint64_t address);
