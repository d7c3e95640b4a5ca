/* What is mapped at an address, by the capture's records and by the files that the user named. */
#pragma once

#include "sample/session.h"

/* Where a segment of a file named with --elf lies in every process. */
struct at_placement {
    struct at_window addresses;
    uint64_t bias;
    uint32_t binary;
    bool overrides; /* the capture's own mappings */
};

/* As at_history_mapping, with the --elf files; `module` is an index into the binaries. */
struct at_mapping at_session_mapping(const struct at_session *session, int32_t pid,
                                     uint64_t address, uint64_t time);
