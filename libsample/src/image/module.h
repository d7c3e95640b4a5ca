/* Kernel modules, which are relocatable files and so have no addresses of their own. */
#pragma once

#include "image/elf_file.h"
#include "sample/image.h"

/* Sections whose place in memory cannot be told from the file get addresses from here up. */
#define AT_MODULE_UNPLACED (UINT64_C(1) << 31)

/*
 * Gives the sections of `elf` addresses: resident code runs from 0, as the kernel lays it out.
 * `code` is the module itself, of which `elf` may be the debug file. False without memory.
 */
AT_MUST_USE bool at_module_lay_out(struct at_elf *elf, const struct at_elf *code);

/* Steps through the relocations of branches in resident code: start with a zeroed one. */
struct at_module_branch {
    struct at_elf_section table, code;
    GElf_Rela entry;
    GElf_Sym symbol;
    bool is_long; /* B or BL */
    Elf_Data *entries;
    int next;
};

bool at_module_next_branch(const struct at_elf *elf, struct at_module_branch *branch);

typedef AT_VECTOR(uint64_t) at_offsets;

struct at_kernel_functions {
    const struct at_symbol *items;
    size_t count;
    uint64_t slide; /* turns their addresses into those of run time */
};

/*
 * Fills in the targets of the branches in resident code, once it is laid out. Calls to the kernel
 * need its functions. Lists the branches that are left, in rising order. False
 * without memory.
 */
AT_MUST_USE bool at_module_link(struct at_elf *elf, uint64_t load_address,
                                const struct at_kernel_functions *kernel, at_offsets *ret_unlinked);

/* Applies those addresses to the debug information. False if it cannot be done. */
bool at_module_relocate_dwarf(struct at_elf *elf);

/* The kernel's name for the module "[name]" or "DIR/name.ko.xz". */
enum {
    AT_MODULE_NAME_MAX = 64
};
void at_module_name(const char *path, char name[AT_MODULE_NAME_MAX]);
