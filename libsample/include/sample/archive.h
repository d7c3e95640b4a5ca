/*
 * How a build-id cache says which files one capture needs. A build id cannot say that when the
 * capture has none, and a path cannot, since other builds have lain there. So an archive adds a
 * folder for its capture, with a link for each module to the folder of that module's files.
 */
#pragma once

#include "capture/capture.h"

struct at_archive_name {
    char text[32];
};

/* ".armtrace/HASH", within the cache. It depends on the capture's contents, and not on its name. */
struct at_archive_name at_archive_capture_folder(const struct at_capture *capture);

/* The name of a module's link in that folder. */
struct at_archive_name at_archive_module_link(const struct at_module *module);

/* Follows that link in `folder`, to a path that the caller frees. NULL if either is missing. */
char *at_archive_find_module(const char *folder, const struct at_module *module);
