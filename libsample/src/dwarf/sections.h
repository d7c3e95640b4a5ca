/*
 * The debug sections of one ELF file. Each is inflated only when it is first read: a source line
 * needs .debug_line alone, which is about a tenth of the whole. Any thread may read them.
 */
#pragma once

#include "dwarf/encodings.h"
#include "support/once.h"

enum at_dwarf_section_id {
    AT_DEBUG_INFO, /* first, since it takes longest to inflate */
    AT_DEBUG_STR,
    AT_DEBUG_RNGLISTS,
    AT_DEBUG_RANGES,
    AT_DEBUG_ABBREV,
    AT_DEBUG_ADDR,
    AT_DEBUG_STR_OFFSETS,
    AT_DEBUG_LINE,
    AT_DEBUG_LINE_STR,
    AT_DEBUG_OWN_SECTIONS, /* only libdw reads the others, to find variables and their types */
    AT_DEBUG_LOCLISTS = AT_DEBUG_OWN_SECTIONS,
    AT_DEBUG_LOC,
    AT_DEBUG_TYPES,
    AT_DEBUG_SECTIONS,
};

enum at_compression {
    AT_COMPRESSION_NONE,
    AT_COMPRESSION_ZLIB,
    AT_COMPRESSION_ZSTD,
};

struct at_dwarf_section {
    struct at_span stored; /* without the header of its compression */
    enum at_compression compression;
    bool is_mapped; /* `stored` lies in a mapped file, and can leave memory once it is inflated */
    uint64_t size;  /* once inflated, as that header says */

    struct at_once inflation;
    struct at_span bytes; /* empty if it is damaged */
};

/* The owner sets all but what inflation gives. The stored bytes must outlive it. */
struct at_dwarf_sections {
    struct at_dwarf_section list[AT_DEBUG_SECTIONS];
    bool big_endian;
    const atomic_uint *threads; /* how many a read may have, if it begins now */
    atomic_bool *starved;       /* set when memory runs out, by any part of the reader */
};

void at_dwarf_sections_deinit(struct at_dwarf_sections *sections);

/* The section whose name goes on like this after ".debug_", or NULL if it is not one of ours. */
struct at_dwarf_section *at_dwarf_section_named(struct at_dwarf_sections *sections,
                                                const char *suffix);

/* Inflates the first so many of them side by side. Threads that call it together share the work. */
void at_dwarf_sections_inflate(struct at_dwarf_sections *sections, size_t count);

/* From an offset to the section's end. It has failed if the offset lies beyond that. */
struct at_cursor at_dwarf_cursor(struct at_dwarf_sections *sections, enum at_dwarf_section_id id,
                                 uint64_t offset);

/* NULL if there is none at that offset. */
const char *at_dwarf_string(struct at_dwarf_sections *sections, enum at_dwarf_section_id id,
                            uint64_t offset);
