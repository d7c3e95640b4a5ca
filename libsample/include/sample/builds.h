/* The builds of binaries behind a report's rows, and the identities of their branches. */
#pragma once

#include "sample/identity.h"
#include "sample/outline.h"
#include "sample/session.h"

struct at_build_name {
    const char *dso, *build_id; /* interned in the report */
};

struct at_build {
    struct at_build_name name;
    enum at_naming naming;
    uint64_t code;          /* as in an identity */
    struct at_image *image; /* NULL if the report was read back */
    struct at_identifier identifier;
    struct at_outlines outlines;
    bool is_outlined; /* `outlines` was made or read back */
};

struct at_builds {
    struct at_map list;       /* of struct at_build */
    struct at_map identities; /* that a saved report gave */
};

void at_builds_init(struct at_builds *builds);
void at_builds_deinit(struct at_builds *builds);

/* `binary` is NULL for an unmapped address, or a report that was read back. */
AT_MUST_USE struct at_error *at_builds_add(struct at_builds *builds, const struct at_key *key,
                                           const struct at_binary *binary);

/* The rest take the key of one instruction, whose build has been added. */
struct at_build *at_builds_find(struct at_builds *builds, const struct at_key *key);
AT_MUST_USE struct at_error *at_builds_remember(struct at_builds *builds, const struct at_key *key,
                                                const struct at_identity *identity);
AT_MUST_USE struct at_error *at_builds_identify(struct at_builds *builds, const struct at_key *key,
                                                struct at_identity *ret);

/* Where the instruction lies in its file. */
uint64_t at_builds_offset(struct at_builds *builds, const struct at_key *key);
