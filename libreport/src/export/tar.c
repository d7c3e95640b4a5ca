#include "export/tar.h"

#include <archive.h>
#include <archive_entry.h>

#include "support/file.h"

enum {
    PIECE_SIZE = 16 << 20,
    FIXED_TIME = 1000000000, /* tar warns of a time of 0 */
};

void at_tar_deinit(struct at_tar *tar)
{
    if (tar->archive) {
        /* Otherwise an unfinished archive would be given a proper end. */
        archive_write_fail(tar->archive);
        archive_write_free(tar->archive);
    }
    at_error_destroy(tar->error);
}

static la_ssize_t write_bytes(struct archive *archive, void *context, const void *data, size_t size)
{
    (void)archive;
    struct at_tar *tar = context;
    if (!tar->error)
        tar->error = at_write_all(tar->output->fd, data, size, tar->output->name);
    return tar->error ? -1 : (la_ssize_t)size;
}

static struct at_error *check(struct at_tar *tar, la_ssize_t result)
{
    AT_TRY(AT_TAKE(tar->error));
    if (result >= 0 || result == ARCHIVE_WARN)
        return NULL;
    return at_error_create("%s: cannot write the archive: %s", tar->output->name,
                           archive_error_string(tar->archive) ?: "no cause is given");
}

static struct at_error *begin(struct at_tar *tar)
{
    if (tar->archive)
        return NULL;
    AT_TRY_ALLOC(tar->archive = archive_write_new());
    /* This format takes long names as bytes, in whatever encoding. */
    AT_TRY(check(tar, archive_write_set_format_gnutar(tar->archive)));
    AT_TRY(check(tar, archive_write_set_bytes_per_block(tar->archive, 0)));
    return check(tar, archive_write_open(tar->archive, tar, NULL, write_bytes, NULL));
}

/* `target` is NULL for a regular file. */
static struct at_error *write_header(struct at_tar *tar, const char *name, const char *target,
                                     size_t size)
{
    AT_TRY(begin(tar));
    struct archive_entry *entry = archive_entry_new();
    AT_TRY_ALLOC(entry);
    archive_entry_set_pathname(entry, name);
    archive_entry_set_symlink(entry, target);
    archive_entry_set_mode(entry, target ? AE_IFLNK | 0777 : AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)size);
    archive_entry_set_mtime(entry, FIXED_TIME, 0);
    int result = archive_write_header(tar->archive, entry);
    archive_entry_free(entry);
    return check(tar, result);
}

struct at_error *at_tar_add_file(struct at_tar *tar, const char *name, struct at_span bytes)
{
    AT_TRY(write_header(tar, name, NULL, bytes.size));
    /* The library counts a call's bytes in an int. */
    for (size_t done = 0; done < bytes.size; done += PIECE_SIZE) {
        size_t size = AT_MIN(bytes.size - done, PIECE_SIZE);
        AT_TRY(check(tar, archive_write_data(tar->archive, bytes.data + done, size)));
    }
    return NULL;
}

struct at_error *at_tar_add_link(struct at_tar *tar, const char *name, const char *target)
{
    return write_header(tar, name, target, 0);
}

struct at_error *at_tar_finish(struct at_tar *tar)
{
    return check(tar, archive_write_close(tar->archive));
}

/* To libarchive, a gzip file is an archive in the raw format, with one member that has no name. */
struct at_error *at_write_gzip(const struct at_output *output, struct at_span bytes)
{
    AT_AUTO(at_tar_deinit) struct at_tar tar = {output, archive_write_new(), NULL};
    AT_TRY_ALLOC(tar.archive);
    AT_TRY(check(&tar, archive_write_set_format_raw(tar.archive)));
    AT_TRY(check(&tar, archive_write_add_filter_gzip(tar.archive)));
    AT_TRY(check(&tar, archive_write_set_filter_option(tar.archive, "gzip", "timestamp", NULL)));
    AT_TRY(check(&tar, archive_write_set_bytes_per_block(tar.archive, 0)));
    AT_TRY(check(&tar, archive_write_open(tar.archive, &tar, NULL, write_bytes, NULL)));
    AT_TRY(at_tar_add_file(&tar, "", bytes));
    return at_tar_finish(&tar);
}
