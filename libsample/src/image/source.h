/*
 * Source lines and inline stacks, from the DWARF of one ELF file. Only what an answer needs is
 * read, and any number of threads may ask at once.
 */
#pragma once

#include "dwarf/lines.h"
#include "dwarf/scopes.h"
#include "image/elf_file.h"
#include "image/inline_names.h"
#include "sample/image.h"

struct at_dwarf_file {
    struct at_dwarf_sections sections;
    struct at_dwarf_units units;
};

/*
 * Inflates the file's sections, and puts them in libelf's view of it in place of the compressed
 * ones. libdw would otherwise inflate its own copies, with zlib and on one thread. `file` was
 * loaded from `elf`, and must outlive libdw's use of it. The caller holds libelf's lock.
 */
void at_dwarf_file_lend(struct at_dwarf_file *file, const struct at_elf *elf);

/* A zeroed one knows nothing. It must not move once it is loaded. */
struct at_source {
    struct at_dwarf_file own, supplement;
    bool is_loaded;
    bool lacks_supplement; /* so its entries may have no names */
    struct at_dwarf_lines lines;
    struct at_dwarf_scopes scopes;
    struct at_inline_names names;
};

/* The file that dwz made of what `elf` shares with others. False if it names none. */
bool at_source_supplement_link(const struct at_elf *elf, const char **ret_path,
                               struct at_build_id *ret_id);

/*
 * Finds the sections, and reads none yet. `supplement` is NULL if none is needed, and closed if it
 * was not found. `starved` is set whenever memory runs out. The caller holds libelf's lock.
 */
void at_source_load(struct at_source *source, const struct at_elf *elf,
                    const struct at_elf *supplement, const atomic_uint *threads,
                    atomic_bool *starved);
void at_source_deinit(struct at_source *source);

bool at_source_line(struct at_source *source, uint64_t address, struct at_frame *ret);
size_t at_source_frames(struct at_source *source, uint64_t address, bool named,
                        struct at_frame *frames, size_t capacity);
size_t at_source_entered_frames(struct at_source *source, uint64_t address, size_t index,
                                struct at_frame *frames, size_t capacity);
size_t at_source_statements(struct at_source *source, uint64_t address, struct at_frame *statements,
                            size_t capacity);
bool at_source_is_optimised(struct at_source *source, uint64_t address);
size_t at_source_inlined_in_unit(struct at_source *source, uint64_t address,
                                 const char *const **ret);
