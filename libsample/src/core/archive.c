/* Archives outlive releases, so these names must never change. */
#include "sample/archive.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

enum {
    HASHED_PAYLOADS = 16,
    HASHED_BYTES = 4096, /* of each; timestamps and addresses tell any two recordings apart */
};

/* The hash is FNV-1a. The one in libsupport is free to change. */
static const uint64_t empty_hash = 0xcbf29ce484222325;

static void add_bytes(uint64_t *hash, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    for (size_t i = 0; i < size; i++)
        *hash = (*hash ^ bytes[i]) * 0x100000001b3;
}

static void add_number(uint64_t *hash, uint64_t number)
{
    add_bytes(hash, &number, sizeof(number));
}

static struct at_archive_name name_of(const char *prefix, uint64_t hash)
{
    struct at_archive_name name;
    snprintf(name.text, sizeof(name.text), "%s%016" PRIx64, prefix, hash);
    return name;
}

struct at_archive_name at_archive_capture_folder(const struct at_capture *capture)
{
    uint64_t hash = empty_hash;
    add_number(&hash, capture->bytes);
    for (size_t i = 0; i < AT_MIN(capture->payloads.count, HASHED_PAYLOADS); i++) {
        struct at_span bytes = capture->payloads.items[i].bytes;
        add_bytes(&hash, bytes.data, AT_MIN(bytes.size, HASHED_BYTES));
    }
    return name_of(".armtrace/", hash);
}

struct at_archive_name at_archive_module_link(const struct at_module *module)
{
    uint64_t hash = empty_hash;
    add_bytes(&hash, module->path, strlen(module->path));
    add_bytes(&hash, module->build_id.bytes, sizeof(module->build_id.bytes));
    add_number(&hash, module->inode.major);
    add_number(&hash, module->inode.minor);
    add_number(&hash, module->inode.number);
    add_number(&hash, module->inode.generation);
    add_number(&hash, module->zip_offset);
    add_number(&hash, module->is_compat);
    return name_of("", hash);
}

char *at_archive_find_module(const char *folder, const struct at_module *module)
{
    if (!folder)
        return NULL;
    char link[PATH_MAX];
    int length = snprintf(link, sizeof(link), "%s/%s", folder, at_archive_module_link(module).text);
    return length < PATH_MAX ? realpath(link, NULL) : NULL;
}
