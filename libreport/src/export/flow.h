/* How often each branch went where, and each fall-through (the code between two taken branches)
 * executed, in every binary. */
#pragma once

#include "export/exporter.h"

enum at_link_type {
    AT_LINK_TAKEN,
    AT_LINK_NOT_TAKEN,           /* sampled */
    AT_LINK_RECORD,              /* sampled: any record, at `from` */
    AT_LINK_FALLTHROUGH,         /* of a path: from its first instruction to its last */
    AT_LINK_RESUMED_FALLTHROUGH, /* one that a return led to */
};

struct at_link {
    struct at_link_key {
        uint64_t from, to; /* offsets */
        uint32_t from_binary, to_binary;
        uint64_t type; /* enum at_link_type */
    } key;
    uint64_t count, misses;
};

/* Fills a map of links. */
AT_MUST_USE struct at_error *at_flow_collect(struct at_exporter *exporter, struct at_map *links);

/* The index of the binary that a profile is for: the one that --dso names, or the obvious one. */
AT_MUST_USE struct at_error *at_flow_choose_binary(struct at_exporter *exporter,
                                                   const struct at_map *links, uint32_t *ret);
