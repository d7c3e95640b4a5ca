/* One search for a file, and the places that binaries and debug files share. */
#pragma once

#include "image/internal.h"

#define AT_DEBUG_ROOT "/usr/lib/debug"

/* The functions that take it return true when it is over. */
struct at_hunt {
    struct at_image *image;
    bool (*accept)(struct at_hunt *hunt, const char *path);
    struct at_build_id id;      /* of the file wanted, if known */
    char hex[AT_BUILD_ID_TEXT]; /* the same */
    const char *root;           /* --symfs, or empty */
    const char *path;           /* on the traced machine */
    const char *link;           /* from .gnu_debuglink, with the CRC of the file that it names */
    uint32_t crc;
    bool takes_hollow; /* a debug file may stand in for the binary */
};

/* A copy of some text that lives as long as the image. */
const char *at_image_keep(struct at_image *image, const char *text, size_t length);

/* `accept` is offered each candidate. */
struct at_hunt at_hunt_start(struct at_image *image, const struct at_build_id *id,
                             bool (*accept)(struct at_hunt *, const char *));

/* Each of these offers the files of one kind of place. */
AT_PRINTF(2, 3) bool at_hunt_path(struct at_hunt *hunt, const char *format, ...);
bool at_hunt_caches(struct at_hunt *hunt, const char *owner, const char *name);
bool at_hunt_archived(struct at_hunt *hunt, const char *name);
bool at_hunt_debug_root(struct at_hunt *hunt);
bool at_hunt_server(struct at_hunt *hunt, enum at_debuginfod_kind kind);
bool at_hunt_files_by_id(struct at_hunt *hunt);

/* Whether there was no error. It is destroyed. */
bool at_succeeded(struct at_error *error);
