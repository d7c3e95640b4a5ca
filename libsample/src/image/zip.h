/* Libraries inside a zip file, as Android maps them from an APK. They are stored uncompressed. */
#pragma once

#include "image/elf_file.h"

/* As in simpleperf and Android's linker, "base.apk!/lib/arm64-v8a/libgame.so" names a member. */
#define AT_ZIP_SEPARATOR "!/"

struct at_zip_member {
    char *name; /* which the caller frees; NULL if there is no such member */
    uint64_t start, size;
};

/* The member that has this name or, if that is NULL, holds this offset. False without memory. */
AT_MUST_USE bool at_zip_find(struct at_span zip, const char *name, uint64_t offset,
                             struct at_zip_member *ret);

/* As at_elf_init, for a path with the separator. */
AT_MUST_USE struct at_error *at_elf_init_member(struct at_elf *elf, const char *path);
