/* What the libFuzzer targets share. A broken promise aborts, which libFuzzer reports as a crash. */
#pragma once

#include <assert.h>

#include "capture/capture.h"
#include "report/stats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Bad input may fail. Returns whether the call succeeded. */
bool fuzz_succeeds(struct at_error *error);

/* For calls that no input may fail. */
void fuzz_require(struct at_error *error);

/* Writes a file in this process's own folder. The path lasts until the next call. */
const char *fuzz_write(const char *name, struct at_span bytes);

/* Empties that folder, and returns its path. */
const char *fuzz_empty_folder(void);

/* An empty report of the branch view, and its text, which goes nowhere. */
struct at_stats *fuzz_create_stats(unsigned keys);
struct at_error *fuzz_write_stats(struct at_stats *stats);

/* Reads a capture, and writes its stats and one other report. `config` may be NULL. */
void fuzz_capture(const char *path, enum at_input_type type, const struct at_config *config,
                  size_t choice);
