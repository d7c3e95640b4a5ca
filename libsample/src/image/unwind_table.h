/* What .eh_frame says of an image's code: where its functions lie, and where exceptions land. */
#pragma once

#include "sample/image.h"

/* Addresses are the file's own. */
struct at_unwind_entry {
    uint64_t address, size;
    uint64_t handlers; /* the address of its table in .gcc_except_table, or 0 */
};

/* A zeroed one is empty. */
struct at_unwind_table {
    AT_VECTOR(struct at_unwind_entry) entries; /* in rising order */
    struct at_span handlers;                   /* .gcc_except_table */
    uint64_t handlers_address;
};

/* What is damaged or missing is left out. False without memory. */
AT_MUST_USE bool at_unwind_table_init(struct at_unwind_table *table, struct at_image *image);
void at_unwind_table_deinit(struct at_unwind_table *table);

/* The entry that holds an address, or NULL. */
const struct at_unwind_entry *at_unwind_table_find(const struct at_unwind_table *table,
                                                   uint64_t address);

/* Where an exception lands that passes through the call at an address; 0 if it passes on. */
uint64_t at_unwind_table_landing_pad(const struct at_unwind_table *table, uint64_t call);

/* The address at which the program starts, or 0. */
uint64_t at_image_entry_point(struct at_image *image);
