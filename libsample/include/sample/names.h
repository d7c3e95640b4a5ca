/* Names of functions that stay the same from build to build. Saved reports hold these hashes. */
#pragma once

#include "support/buffer.h"

/* FNV-1a. Start with 0. */
uint64_t at_stable_hash(uint64_t hash, const void *data, size_t size);

/* Whether a name ends in the hash that Rust's older mangling gives each build of a function. */
bool at_has_rust_hash(const char *name);

/* The length of a name without that hash, and without a suffix such as .isra.0 or .cold. */
size_t at_base_name_length(const char *name);

/* The hash of that much of the name. */
uint64_t at_base_name_hash(const char *name);
