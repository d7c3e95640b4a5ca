/* One ELF file for Arm, mapped privately. No descriptor stays open. */
#pragma once

#include <gelf.h>

#include "support/build_id.h"
#include "support/error.h"

/* A zeroed one is closed. */
struct at_elf {
    Elf *handle;
    struct at_span bytes;
    GElf_Ehdr header;
    struct at_build_id build_id;
    void *copy;     /* holds the bytes, unless they are a file's */
    bool is_mapped; /* `bytes` is our own mapping of the file, so at_file_release suits it */
};

/* Messages leave out the path. `packed` admits a compressed file, as kernel modules often are. */
AT_MUST_USE struct at_error *at_elf_init(struct at_elf *elf, const char *path, bool packed);

/* The bytes are copied, since libelf may write to them. */
AT_MUST_USE struct at_error *at_elf_init_copy(struct at_elf *elf, struct at_span bytes);

/* Unpacks the file of symbols in .gnu_debugdata. `elf` stays closed if `owner` has none. */
AT_MUST_USE struct at_error *at_elf_init_debugdata(struct at_elf *elf, const struct at_elf *owner);

void at_elf_deinit(struct at_elf *elf);

/* Steps through the sections: start with a zeroed one. */
struct at_elf_section {
    Elf_Scn *handle;
    GElf_Shdr header;
    const char *name; /* never NULL */
};

bool at_elf_next_section(const struct at_elf *elf, struct at_elf_section *section);
bool at_elf_section_at(const struct at_elf *elf, size_t index, struct at_elf_section *ret);
bool at_elf_section_of_type(const struct at_elf *elf, uint32_t type, struct at_elf_section *ret);
bool at_elf_section_named(const struct at_elf *elf, const char *name, struct at_elf_section *ret);

/* .symtab, or else .dynsym. */
static inline bool at_elf_symbol_table(const struct at_elf *elf, struct at_elf_section *ret)
{
    return at_elf_section_of_type(elf, SHT_SYMTAB, ret) ||
           at_elf_section_of_type(elf, SHT_DYNSYM, ret);
}

/* Steps through the named symbols of that table: start with a zeroed one. */
struct at_elf_symbol {
    GElf_Sym entry;
    const char *name; /* never NULL */
    struct at_elf_section table;
    int next;
};

bool at_elf_next_symbol(const struct at_elf *elf, struct at_elf_symbol *symbol);

static inline bool at_elf_is_text(const struct at_elf_section *section)
{
    return (section->header.sh_flags & SHF_ALLOC) && (section->header.sh_flags & SHF_EXECINSTR);
}

/* Empty if the file does not hold all of it. */
struct at_span at_elf_slice(const struct at_elf *elf, uint64_t offset, uint64_t size);

/* The bytes at an address; empty if no section holds them all. */
struct at_span at_elf_bytes_at(const struct at_elf *elf, uint64_t address, uint64_t size);

bool at_elf_has_symtab(const struct at_elf *elf);
bool at_elf_has_dwarf(const struct at_elf *elf);

/* Whether the code has been taken out, as from a separate debug file. */
bool at_elf_is_hollow(const struct at_elf *elf);

/* The address of a symbol in .symtab. */
bool at_elf_find_symbol(const struct at_elf *elf, const char *name, uint64_t *ret);
