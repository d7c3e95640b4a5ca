/* Input files, mapped read-only. */
#pragma once

#include "support/error.h"

/* A zeroed one is empty. */
struct at_file {
    struct at_span bytes;
};

/* Opens a regular file for reading. A FIFO or a device is refused without being opened. */
AT_MUST_USE struct at_error *at_open_regular(const char *path, int *ret_fd);

/* Maps a regular file. */
AT_MUST_USE struct at_error *at_file_init(struct at_file *file, const char *path);

/* Maps the regular file behind a descriptor, which stays the caller's. `name` is for messages. */
AT_MUST_USE struct at_error *at_file_init_fd(struct at_file *file, int fd, const char *name);

/* Reads a pipe to its end into a spool, and maps that. */
AT_MUST_USE struct at_error *at_file_init_pipe(struct at_file *file, int fd, const char *name);

void at_file_deinit(struct at_file *file);

/* An unlinked file in $TMPDIR, for data that is too large to keep in memory. */
AT_MUST_USE struct at_error *at_spool_open(int *ret_fd);
AT_MUST_USE struct at_error *at_spool_write(int fd, const void *data, size_t size);

AT_MUST_USE struct at_error *at_write_all(int fd, const void *data, size_t size, const char *name);

/* Closes a descriptor unless it is negative; suits AT_AUTO. */
void at_closep(int *fd);

/* Says that bytes of a mapped file are done with. They stay readable, but leave the process's
 * memory. */
void at_file_release(struct at_span bytes);

/* Whether there is address space for this many more bytes. It explains a failure that gives no
 * cause. */
bool at_can_map(size_t size);
