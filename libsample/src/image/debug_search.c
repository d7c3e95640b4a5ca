/*
 * Every place where the debug information of a binary is looked for, in this order: an --elf file
 * with the same build id; the name in .gnu_debuglink, beside the binary, in .debug there, or under
 * /usr/lib/debug; /usr/lib/debug/.build-id and /usr/lib/debug/PATH, also under --symfs; the
 * build-id cache; and debuginfod. The file must have the binary's build id or, without one, its
 * checksum.
 */
#include <elfutils/libdwelf.h>
#include <limits.h>

#include "image/hunt.h"
#include "support/text.h"

/* The length of a path's folder, with the slash. */
static int folder_length(const char *path)
{
    return (int)AT_MIN(at_basename(path) - path, PATH_MAX);
}

/* The CRC-32 of zlib, which .gnu_debuglink uses. */
static uint32_t checksum(struct at_span bytes)
{
    uint32_t table[256], crc = UINT32_MAX;
    for (uint32_t i = 0; i < AT_COUNT(table); i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
    for (size_t i = 0; i < bytes.size; i++)
        crc = crc >> 8 ^ table[(crc ^ bytes.data[i]) & 0xff];
    return ~crc;
}

/* A file with symbols alone is kept, but the search goes on for one with DWARF. */
static bool accept_debug(struct at_hunt *hunt, const char *path)
{
    struct at_image *image = hunt->image;
    AT_AUTO(at_elf_deinit) struct at_elf elf = {0};
    if (!at_succeeded(at_elf_init(&elf, path, image->request.type == AT_IMAGE_KERNEL_OBJECT)))
        return false;
    bool complete = at_elf_has_dwarf(&elf);
    if (!complete && (image->debug.handle || !at_elf_has_symtab(&elf)))
        return false;
    if (hunt->id.size ? !at_build_id_equal(&hunt->id, &elf.build_id)
                      : !hunt->link || checksum(elf.bytes) != hunt->crc)
        return false;
    struct at_elf replaced = image->debug;
    image->debug = elf;
    elf = replaced;
    image->debug_path = at_image_keep(image, path, strlen(path));
    return complete;
}

static bool try_link_beside(struct at_hunt *hunt, const char *root, const char *binary)
{
    int length = folder_length(binary);
    return at_hunt_path(hunt, "%s%.*s%s", root, length, binary, hunt->link) ||
           at_hunt_path(hunt, "%s%.*s.debug/%s", root, length, binary, hunt->link);
}

static bool try_link(struct at_hunt *hunt)
{
    const char *path = hunt->path;
    return hunt->link && (try_link_beside(hunt, "", hunt->image->status.found_path) ||
                          try_link_beside(hunt, hunt->root, path) ||
                          at_hunt_path(hunt, "%s" AT_DEBUG_ROOT "%.*s%s", hunt->root,
                                       folder_length(path), path, hunt->link));
}

static bool find_debug(struct at_hunt *hunt)
{
    return at_hunt_files_by_id(hunt) || at_hunt_archived(hunt, "debug") || try_link(hunt) ||
           at_hunt_debug_root(hunt) ||
           at_hunt_path(hunt, "%s" AT_DEBUG_ROOT "%s.debug", hunt->root, hunt->path) ||
           at_hunt_path(hunt, "%s" AT_DEBUG_ROOT "%s", hunt->root, hunt->path) ||
           at_hunt_caches(hunt, hunt->path, "debug") || at_hunt_caches(hunt, hunt->path, "elf") ||
           at_hunt_server(hunt, AT_DEBUGINFOD_DEBUG);
}

void at_image_find_debug(struct at_image *image)
{
    struct at_hunt hunt = at_hunt_start(image, &image->elf.build_id, accept_debug);
    hunt.link = dwelf_elf_gnu_debuglink(image->elf.handle, &hunt.crc);
    /* A server offers a binary that has symbols but no DWARF only as an executable. */
    if (!find_debug(&hunt) && !image->debug.handle && !at_elf_has_symtab(&image->elf))
        at_hunt_server(&hunt, AT_DEBUGINFOD_EXECUTABLE);
}

static bool accept_supplement(struct at_hunt *hunt, const char *path)
{
    struct at_elf *elf = &hunt->image->supplement;
    if (at_succeeded(at_elf_init(elf, path, false)) &&
        !at_build_id_equal(&hunt->id, &elf->build_id))
        at_elf_deinit(elf);
    if (elf->handle)
        hunt->image->supplement_path = at_image_keep(hunt->image, path, strlen(path));
    return elf->handle;
}

void at_image_find_supplement(struct at_image *image, const char *owner, const char *link,
                              const struct at_build_id *id)
{
    struct at_hunt hunt = at_hunt_start(image, id, accept_supplement);
    if (at_hunt_files_by_id(&hunt) || at_hunt_debug_root(&hunt) ||
        at_hunt_caches(&hunt, "dwz", "debug"))
        return;
    /* A relative link starts from the file itself, and not from a .build-id link to it. */
    AT_AUTO_FREE char *real = realpath(owner, NULL);
    if (*link == '/')
        at_hunt_path(&hunt, "%s%s", hunt.root, link);
    else if (real)
        at_hunt_path(&hunt, "%.*s%s", folder_length(real), real, link);
    if (!image->supplement.handle)
        at_hunt_server(&hunt, AT_DEBUGINFOD_DEBUG);
}
