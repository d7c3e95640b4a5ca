/* What the path of an mmap record says about the thing that was mapped. */
#pragma once

#include "history/builder.h"
#include "support/strings.h"

struct at_placed_module {
    struct at_module module;    /* its strings are interned */
    struct at_window addresses; /* empty if the record places nothing */
    uint64_t bias;
    bool relocated; /* anonymous code that was filled elsewhere, or is on huge pages */
};

AT_MUST_USE struct at_error *at_mmap_classify(const struct at_mmap *mmap,
                                              struct at_strings *strings,
                                              struct at_placed_module *ret);
