#include "sample/names.h"

#include "support/text.h"

enum {
    RUST_HASH = 20 /* "17h", sixteen digits and "E" */
};

uint64_t at_stable_hash(uint64_t hash, const void *data, size_t size)
{
    hash = hash ?: 0xcbf29ce484222325;
    for (const uint8_t *byte = data; size--; byte++)
        hash = (hash ^ *byte) * 0x100000001b3;
    return hash;
}

bool at_has_rust_hash(const char *name)
{
    size_t length = at_starts_with(name, "_ZN") ? strlen(name) : 0;
    return length > RUST_HASH && at_starts_with(name + length - RUST_HASH, "17h");
}

size_t at_base_name_length(const char *name)
{
    static const char *const suffixes[] = {".constprop.", ".isra.",        ".lto_priv.",
                                           ".llvm.",      ".__uniq.",      ".part.",
                                           ".cold",       ".specialized.", ".localalias"};
    if (at_has_rust_hash(name))
        return strlen(name) - RUST_HASH;
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        for (size_t i = 0; i < AT_COUNT(suffixes); i++) {
            if (at_starts_with(dot, suffixes[i]))
                return (size_t)(dot - name);
        }
    }
    return strlen(name);
}

uint64_t at_base_name_hash(const char *name)
{
    return at_stable_hash(0, name, at_base_name_length(name));
}
