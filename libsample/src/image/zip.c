#include "image/zip.h"

#include <archive.h>
#include <archive_entry.h>

#include "support/file.h"

static void close_archive(struct archive **archive)
{
    archive_read_free(*archive);
}

bool at_zip_find(struct at_span zip, const char *name, uint64_t offset, struct at_zip_member *ret)
{
    *ret = (struct at_zip_member){0};
    AT_AUTO(close_archive) struct archive *archive = archive_read_new();
    if (!archive || archive_read_support_format_zip_seekable(archive) != ARCHIVE_OK)
        return false;
    if (!zip.size || archive_read_open_memory(archive, zip.data, zip.size) != ARCHIVE_OK)
        return true;
    for (;;) {
        struct archive_entry *entry;
        int status = archive_read_next_header(archive, &entry);
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return true;
        /* Having read a member's header, the library stands at its first byte. */
        uint64_t start = (uint64_t)archive_filter_bytes(archive, 0);
        uint64_t size = (uint64_t)archive_entry_size(entry);
        const char *path = archive_entry_pathname(entry);
        if (!path || !at_fits(start, size, zip.size) || size < SELFMAG ||
            memcmp(zip.data + start, ELFMAG, SELFMAG) != 0)
            continue;
        if (name ? strcmp(path, name) == 0 : offset - start < size) {
            *ret = (struct at_zip_member){strdup(path), start, size};
            return ret->name;
        }
    }
}

struct at_error *at_elf_init_member(struct at_elf *elf, const char *path)
{
    const char *separator = strstr(path, AT_ZIP_SEPARATOR);
    AT_AUTO_FREE char *zip_path = strndup(path, (size_t)(separator - path));
    AT_TRY_ALLOC(zip_path);
    AT_AUTO(at_file_deinit) struct at_file zip = {0};
    AT_TRY(at_file_init(&zip, zip_path));
    struct at_zip_member member;
    AT_TRY_ALLOC(at_zip_find(zip.bytes, separator + strlen(AT_ZIP_SEPARATOR), 0, &member));
    if (!member.name)
        return at_error_create("the zip file holds no such uncompressed library");
    free(member.name);
    return at_elf_init_copy(elf, (struct at_span){zip.bytes.data + member.start, member.size});
}
