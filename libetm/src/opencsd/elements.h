/* OpenCSD's elements as events. */
#pragma once

#include "opencsd/audit.h"
#include "opencsd/tree.h"

struct at_opencsd_engine {
    struct at_engine engine;
    struct at_tree tree;
    struct at_code_reader code;
    struct at_audit audit;
};

/* Queues the events that an element gives. */
void at_opencsd_translate(struct at_opencsd_engine *self, uint32_t index,
                          const ocsd_generic_trace_elem *element);
