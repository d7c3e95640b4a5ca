/* The state that the files of the perf.data writer share. */
#pragma once

#include <stdio.h>
#include <zstd.h>

#include "sim/perf.h"
#include "support/buffer.h"
#include "support/map.h"
#include "support/vector.h"

enum record_type {
    RECORD_MMAP = 1,
    RECORD_LOST = 2,
    RECORD_COMM = 3,
    RECORD_EXIT = 4,
    RECORD_FORK = 7,
    RECORD_MMAP2 = 10,
    RECORD_AUX = 11,
    RECORD_ITRACE_START = 12,
    RECORD_SWITCH = 14,
    RECORD_SWITCH_CPU_WIDE = 15,
    RECORD_HARDWARE_ID = 21,
    RECORD_ATTR = 64, /* from here on, records are perf's own and not the kernel's */
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_ID_INDEX = 69,
    RECORD_AUXTRACE_INFO = 70,
    RECORD_AUXTRACE = 71,
    RECORD_TIME_CONV = 79,
    RECORD_FEATURE = 80,
};

enum record_misc {
    MISC_KERNEL = 1,
    MISC_USER = 2,
    MISC_MMAP_DATA = 1 << 13,
    MISC_COMM_EXEC = 1 << 13,
    MISC_SWITCH_OUT = 1 << 13,
    MISC_MMAP_BUILD_ID = 1 << 14,
    MISC_BUILD_ID_SIZE = 1 << 15,
};

enum {
    RECORD_HEADER_SIZE = 8,
    RECORD_ALIGNMENT = 8,
    AUXTRACE_RECORD_SIZE = 48,
    ATTR_SIZE = 136,
};

/* Bytes under construction, in the file's byte order. */
struct fields {
    struct at_buffer bytes;
    bool big_endian;
};

struct stream_head {
    int64_t cpu;
    uint64_t offset;
};

struct at_sim_perf {
    struct at_sim_options options;
    char *path;
    FILE *file;
    struct at_error *error;
    uint64_t position, attrs_start, data_start;
    struct fields body;       /* of the record being made */
    struct at_buffer pending; /* records that wait to be compressed */
    ZSTD_CCtx *zstd;
    struct fields features[AT_SIM_FEATURE_COUNT]; /* an empty one is absent */
    AT_VECTOR(uint64_t) auxtrace_positions;
    struct at_map heads; /* of struct stream_head */
};

static inline void put_integer(struct fields *fields, uint64_t value, size_t size)
{
    if (fields->big_endian)
        value = __builtin_bswap64(value) >> (64 - 8 * size);
    at_buffer_append(&fields->bytes, &value, size);
}

static inline void put_u32(struct fields *fields, int64_t value)
{
    put_integer(fields, (uint64_t)value, sizeof(uint32_t));
}

static inline void put_u64(struct fields *fields, uint64_t value)
{
    put_integer(fields, value, sizeof(uint64_t));
}

static inline void put_header(struct fields *fields, uint32_t type, uint16_t misc, size_t body_size)
{
    put_u32(fields, type);
    put_integer(fields, misc, sizeof(uint16_t));
    put_integer(fields, RECORD_HEADER_SIZE + body_size, sizeof(uint16_t));
}

static inline size_t padding(size_t size, size_t alignment)
{
    return (alignment - size % alignment) % alignment;
}

/* The text, a terminator, and zeros up to a multiple of `alignment`. */
static inline void put_text(struct fields *fields, const char *text, size_t alignment)
{
    at_buffer_text(&fields->bytes, text);
    at_buffer_fill(&fields->bytes, 0, 1 + padding(strlen(text) + 1, alignment));
}

static inline struct at_span fields_span(const struct fields *fields)
{
    return (struct at_span){(const uint8_t *)fields->bytes.data, fields->bytes.size};
}

static inline void fields_deinit(struct fields *fields)
{
    at_buffer_deinit(&fields->bytes);
}

/* output.c */
void at_sim_fail(struct at_sim_perf *perf, struct at_error *error);
void at_sim_write_fields(struct at_sim_perf *perf, const struct fields *fields);
void at_sim_flush_compressed(struct at_sim_perf *perf);

/* Empties and returns the body, which at_sim_end_record then writes. */
struct fields *at_sim_begin_record(struct at_sim_perf *perf);
void at_sim_end_record(struct at_sim_perf *perf, uint32_t type, uint16_t misc);

/* features.c */
void at_sim_put_attr(struct fields *fields, const struct at_sim_event *event);
void at_sim_put_ids(struct fields *fields, size_t event, uint32_t cpus);
void at_sim_begin_features(struct at_sim_perf *perf);
void at_sim_write_features(struct at_sim_perf *perf, uint64_t ret_bitmap[4]);
