/*
 * The `identity` of a saved row: its build, and hashes of where the branch was written. Reports
 * without outlines (sample/outline.h) are matched by these alone. The hashes and their text are a
 * stored format: change them only under a new version.
 */
#pragma once

#include "sample/image.h"
#include "sample/names.h"
#include "support/map.h"

/* Which functions of a binary have names. */
enum at_naming {
    AT_NAMES_NONE, /* it was not found, so its addresses are file offsets */
    AT_NAMES_SOME,
    AT_NAMES_ALL,
};

/* Hashes, each 0 when unknown. */
struct at_identity {
    uint64_t code;     /* the build id, or else the binary's code */
    uint64_t function; /* its name, without a compiler's suffixes */
    uint64_t shape;    /* the function's control flow */
    uint64_t sources;  /* the places of all of the function's branches */
    uint64_t place;    /* the inline stack, with lines counted from each function's first */
    uint64_t peers;    /* the branches that share that place */
    uint64_t position; /* among the function's branches; no hash, and from 1 */
    uint64_t order;    /* among the peers; likewise */
    uint64_t offset;   /* in the file; no hash */
    uint64_t naming;   /* an enum at_naming */
    /* These tell static functions of one name, or a compiler's copies of a function, apart. */
    uint64_t file;      /* the function's source file, without its folders */
    uint64_t namesakes; /* the full names and shapes of them all; 0 if there is only one */
    uint64_t copy;      /* its own full name and shape; 0 unless they are its alone */
};

enum {
    AT_IDENTITY_TEXT = 224
};

char *at_identity_format(const struct at_identity *identity, char text[AT_IDENTITY_TEXT]);
AT_MUST_USE bool at_identity_parse(const char *text, struct at_identity *ret);

/* The hash of a function's name, without what a compiler adds to the name of a copy. */
uint64_t at_function_hash(const char *linkage_name);

/* Looks at each function of a binary once, when it is first asked about. */
struct at_identifier {
    struct at_image *image;
    struct at_map functions, names, places;
};

void at_identifier_init(struct at_identifier *identifier, struct at_image *image);
void at_identifier_deinit(struct at_identifier *identifier);

/* Frees what it knows of functions, which it works out again if it is asked. */
void at_identifier_forget(struct at_identifier *identifier);

/* Looks at the functions of these addresses on all threads, before they are asked about. */
AT_MUST_USE struct at_error *at_identifier_prepare(struct at_identifier *identifier,
                                                   const uint64_t *addresses, size_t count);

/* Fills in all but `code`, `offset` and `naming`. */
AT_MUST_USE struct at_error *at_identifier_identify(struct at_identifier *identifier,
                                                    uint64_t address, struct at_identity *ret);

/* Whether the binary has a function with this hash of its name. */
AT_MUST_USE struct at_error *at_identifier_has_function(struct at_identifier *identifier,
                                                        uint64_t function, bool *ret);

/* What a binary certainly lacks of another's branch. */
enum at_absence {
    AT_ABSENT_NOTHING,
    AT_ABSENT_BRANCH,
    AT_ABSENT_FUNCTION,
};

AT_MUST_USE struct at_error *at_identifier_absence(struct at_identifier *identifier,
                                                   const struct at_identity *identity,
                                                   enum at_absence *ret);

/* Whether its function's file is the one in a qualifier such as " (a.c)". */
bool at_identity_has_file(const struct at_identity *identity, const char *qualifier);
