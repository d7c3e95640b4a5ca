/*
 * Source lines and inline stacks from DWARF. A compilation unit is turned into sorted arrays when
 * it is first asked about; only that takes the lock, which libdw needs.
 */
#pragma once

#include <elfutils/libdw.h>
#include <pthread.h>
#include <stdatomic.h>

#include "image/elf_file.h"
#include "image/ranges.h"
#include "sample/image.h"
#include "support/strings.h"

struct at_source_unit;

/* With `lock` and `starved` set and the rest zeroed, it knows nothing. */
struct at_source {
    pthread_mutex_t *lock;
    atomic_bool *starved; /* set when memory runs out */
    Dwarf *dwarf;
    uint64_t text_start; /* the linker moves discarded code to addresses below this */
    AT_VECTOR(struct at_source_unit) units;
    struct at_address_ranges ranges; /* of the units */
    struct at_strings strings;
    struct at_arena names;
};

/* Takes over `dwarf`, which is that of `elf`, and lists its units. The caller holds the lock. */
void at_source_load(struct at_source *source, const struct at_elf *elf, Dwarf *dwarf);
void at_source_deinit(struct at_source *source);

bool at_source_line(struct at_source *source, uint64_t address, struct at_frame *ret);
size_t at_source_frames(struct at_source *source, uint64_t address, struct at_frame *frames,
                        size_t capacity);
size_t at_source_inlined_in_unit(struct at_source *source, uint64_t address,
                                 const char *const **ret);
