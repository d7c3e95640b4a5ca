/*
 * One line of a script: `word key=value key ...`. It remembers its first error, so a directive
 * reads its arguments freely, and line_check reports that error or a key that nobody asked for.
 */
#pragma once

#include "support/buffer.h"
#include "support/choice.h"
#include "support/vector.h"

struct argument {
    const char *key, *value; /* a bare key has the value "1" */
    bool used;
};

struct line {
    const char *word; /* NULL if the line is blank */
    AT_VECTOR(struct argument) arguments;
    uint64_t turn; /* counts from 0 under `repeat` */
    struct at_error *error;
};

struct named_value {
    const char *name;
    uint64_t value;
};

struct numbers {
    uint64_t *items;
    size_t count, capacity;
};

/* Splits `text` in place, and borrows it. */
void line_init(struct line *line, char *text);
void line_deinit(struct line *line);

/* Takes the error, which may be NULL. */
void line_fail(struct line *line, struct at_error *error);
AT_MUST_USE struct at_error *line_check(struct line *line);

bool line_has(const struct line *line, const char *key);
const char *line_text(struct line *line, const char *key, const char *fallback);

/* An empty text, and an error, if the key is absent. */
const char *line_required(struct line *line, const char *key);

/* `BASE` or `BASE+STEP`. It must fit in `bits`, as a signed or as an unsigned number. */
uint64_t line_number(struct line *line, const char *key, unsigned bits, uint64_t fallback);

/* A comma list of numbers and of `names`, a table of named_value, ORed together. */
uint64_t line_named(struct line *line, const char *key, struct at_choices names, uint64_t fallback);

/* Appends a comma list of numbers. */
void line_numbers(struct line *line, const char *key, struct numbers *numbers);

/* Appends the bytes that pairs of hex digits spell. */
void line_hex(struct line *line, const char *key, struct at_buffer *bytes);

/* Appends the bytes of `hex=`, `text=` and `file=`, in that order. */
void line_bytes(struct line *line, struct at_buffer *bytes);

static inline uint64_t line_u64(struct line *line, const char *key, uint64_t fallback)
{
    return line_number(line, key, 64, fallback);
}

static inline uint32_t line_u32(struct line *line, const char *key, uint32_t fallback)
{
    return (uint32_t)line_number(line, key, 32, fallback);
}

static inline int32_t line_i32(struct line *line, const char *key, int32_t fallback)
{
    return (int32_t)line_u32(line, key, (uint32_t)fallback);
}

static inline bool line_flag(struct line *line, const char *key)
{
    return line_number(line, key, 1, 0);
}

static inline struct at_span buffer_span(const struct at_buffer *buffer)
{
    return (struct at_span){(const uint8_t *)buffer->data, buffer->size};
}
