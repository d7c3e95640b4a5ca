#include "dwarf/sections.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#include "support/file.h"
#include "support/parallel.h"

/* The most that each format can make of one byte. A header that claims more is damaged. */
enum {
    ZLIB_GREATEST_RATIO = 1032,
    ZSTD_GREATEST_RATIO = 1 << 15,
};

enum {
    USUAL_GREATEST_RATIO = 16,
    LARGE_SECTION = 16 << 20,
};

void at_dwarf_sections_deinit(struct at_dwarf_sections *sections)
{
    for (size_t i = 0; i < AT_DEBUG_SECTIONS; i++) {
        const struct at_dwarf_section *section = &sections->list[i];
        if (section->compression && section->bytes.size)
            munmap((void *)section->bytes.data, section->bytes.size);
    }
}

struct at_dwarf_section *at_dwarf_section_named(struct at_dwarf_sections *sections,
                                                const char *suffix)
{
    static const char *const names[AT_DEBUG_SECTIONS] = {
        [AT_DEBUG_INFO] = "info",
        [AT_DEBUG_STR] = "str",
        [AT_DEBUG_RNGLISTS] = "rnglists",
        [AT_DEBUG_RANGES] = "ranges",
        [AT_DEBUG_ABBREV] = "abbrev",
        [AT_DEBUG_ADDR] = "addr",
        [AT_DEBUG_STR_OFFSETS] = "str_offsets",
        [AT_DEBUG_LINE] = "line",
        [AT_DEBUG_LINE_STR] = "line_str",
        [AT_DEBUG_LOCLISTS] = "loclists",
        [AT_DEBUG_LOC] = "loc",
        [AT_DEBUG_TYPES] = "types",
    };
    for (size_t i = 0; i < AT_DEBUG_SECTIONS; i++) {
        if (strcmp(suffix, names[i]) == 0)
            return &sections->list[i];
    }
    return NULL;
}

static bool decompress(const struct at_dwarf_sections *sections,
                       const struct at_dwarf_section *section, void *out)
{
    struct at_span in = section->stored;
    if (section->compression == AT_COMPRESSION_ZSTD)
        return ZSTD_decompress(out, section->size, in.data, in.size) == section->size;
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor) {
        *sections->starved = true;
        return false;
    }
    enum libdeflate_result result =
        libdeflate_zlib_decompress(decompressor, in.data, in.size, out, section->size, NULL);
    libdeflate_free_decompressor(decompressor);
    return result == LIBDEFLATE_SUCCESS;
}

struct inflation {
    const struct at_dwarf_sections *sections;
    const struct at_dwarf_section *section;
    void *out;
    bool is_whole;
};

/* Only one thread can decode a stream, but a second can take its page faults ahead of it. */
static struct at_error *decompress_or_fault_in(void *context, unsigned worker, size_t task)
{
    (void)worker;
    struct inflation *inflation = context;
    if (task == 0)
        inflation->is_whole = decompress(inflation->sections, inflation->section, inflation->out);
    else
        at_fault_in(inflation->out, inflation->section->size, 1);
    return NULL;
}

static struct at_span inflate_section(const struct at_dwarf_sections *sections,
                                      const struct at_dwarf_section *section, unsigned threads)
{
    uint64_t ratio =
        section->compression == AT_COMPRESSION_ZSTD ? ZSTD_GREATEST_RATIO : ZLIB_GREATEST_RATIO;
    if (!section->size || section->size / ratio > section->stored.size)
        return (struct at_span){0};
    void *out =
        mmap(NULL, section->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (out == MAP_FAILED) {
        *sections->starved = true;
        return (struct at_span){0};
    }
    /* With small pages, the faults take a good part of the time. */
    madvise(out, section->size, MADV_HUGEPAGE);
    /* A damaged header can claim far more than the stream holds, and that must cost no memory. */
    bool is_plausible = section->size / USUAL_GREATEST_RATIO <= section->stored.size;
    size_t tasks = threads > 1 && is_plausible && section->size >= LARGE_SECTION ? 2 : 1;
    struct inflation inflation = {sections, section, out, false};
    at_error_destroy(at_parallel_for(threads, tasks, decompress_or_fault_in, &inflation));
    if (inflation.is_whole)
        return (struct at_span){out, section->size};
    munmap(out, section->size);
    return (struct at_span){0};
}

/* For the thread that has begun the section's inflation. */
static void finish_inflation(const struct at_dwarf_sections *sections,
                             struct at_dwarf_section *section, unsigned threads)
{
    section->bytes =
        section->compression ? inflate_section(sections, section, threads) : section->stored;
    if (section->is_mapped)
        at_file_release(section->stored);
    at_once_end(&section->inflation);
}

static struct at_span bytes_of(struct at_dwarf_sections *sections, size_t index)
{
    struct at_dwarf_section *section = &sections->list[index];
    if (at_once_begin(&section->inflation))
        finish_inflation(sections, section, *sections->threads);
    return section->bytes;
}

static struct at_error *inflate_unless_taken(void *context, unsigned worker, size_t index)
{
    (void)worker;
    struct at_dwarf_sections *sections = context;
    if (at_once_try_begin(&sections->list[index].inflation))
        finish_inflation(sections, &sections->list[index], 1);
    return NULL;
}

void at_dwarf_sections_inflate(struct at_dwarf_sections *sections, size_t count)
{
    unsigned threads = sections->list[AT_DEBUG_INFO].compression ? *sections->threads : 1;
    at_error_destroy(at_parallel_for(threads, count, inflate_unless_taken, sections));
    for (size_t i = 0; i < count; i++)
        bytes_of(sections, i);
}

struct at_cursor at_dwarf_cursor(struct at_dwarf_sections *sections, enum at_dwarf_section_id id,
                                 uint64_t offset)
{
    struct at_cursor cursor = {bytes_of(sections, id), .swapped = sections->big_endian};
    at_cursor_seek(&cursor, offset);
    return cursor;
}

const char *at_dwarf_string(struct at_dwarf_sections *sections, enum at_dwarf_section_id id,
                            uint64_t offset)
{
    struct at_cursor cursor = at_dwarf_cursor(sections, id, offset);
    return at_cursor_string(&cursor);
}
