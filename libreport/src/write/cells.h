/* What the formats share. */
#pragma once

#include "report/format.h"

/* Writes out a buffer that has grown large. False once writing has failed. */
bool at_writer_drain(struct at_writer *writer);

/* A count, address, time, real or truth value, as scripts read it. */
void at_append_plain(struct at_buffer *out, struct at_value value);

/* The columns that an audience of people sees, in the order in which it sees them. */
void at_choose_columns(struct at_writer *writer, const struct at_section *section,
                       struct at_columns *ret);

/* A cell in the column's look, not yet escaped. Returns false, and appends nothing, if unknown. */
bool at_append_look(struct at_buffer *out, struct at_writer *writer,
                    const struct at_section *section, const struct at_column *column,
                    const void *row);

/* Steps through the rows of a section, and then its rest if anything was folded. Start at 0. */
static inline bool at_section_next(const struct at_section *section, size_t *index,
                                   const void **ret_row)
{
    size_t at = (*index)++;
    *ret_row = at < section->count ? at_section_row(section, at) : section->rest;
    return at < section->count || (at == section->count && section->rest && section->folded);
}

typedef void at_table_writer(struct at_writer *writer, const struct at_section *section);
typedef void at_facts_writer(struct at_writer *writer, const struct at_section *section,
                             const void *row);

/* People read a section as one table, or as the facts of each row. A record is only for scripts. */
void at_write_for_reading(struct at_writer *writer, const struct at_section *section,
                          at_table_writer *write_table, at_facts_writer *write_facts);
