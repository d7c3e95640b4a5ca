/* The names of the functions in inline stacks. Each is read and demangled once, on any thread. */
#pragma once

#include "dwarf/units.h"
#include "sample/image.h"

enum {
    AT_NAME_SHARDS = 32
};

/* The tables are split, each part with its own lock, so that threads seldom wait for each other. */
struct at_name_shard {
    pthread_mutex_t lock;
    struct at_map known;
    struct at_arena arena;
};

struct at_inline_names {
    struct at_name_shard origins[AT_NAME_SHARDS];   /* by the entry that declares a function */
    struct at_name_shard demangled[AT_NAME_SHARDS]; /* by the address of a linkage name */
};

/* The storage must be zeroed. A zeroed one can also be deinitialised as it is. */
void at_inline_names_init(struct at_inline_names *names);
void at_inline_names_deinit(struct at_inline_names *names);

/* Sets the frame's function and its declaration from a scope's origin. False without memory. */
AT_MUST_USE bool at_inline_names_fill(struct at_inline_names *names, struct at_entry_ref entry,
                                      struct at_frame *frame);
