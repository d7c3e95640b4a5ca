#include "image/host.h"

#include <elf.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "support/cursor.h"
#include "support/file.h"

bool at_host_runs_kernel(const struct at_build_id *id)
{
    AT_AUTO(at_closep) int fd = -1;
    at_error_destroy(at_open_regular("/sys/kernel/notes", &fd));
    if (!id->size || fd < 0)
        return false;
    uint8_t bytes[4096];
    ssize_t size = read(fd, bytes, sizeof(bytes));
    struct at_cursor notes = {.bytes = {bytes, size > 0 ? (size_t)size : 0}};
    while (at_cursor_left(&notes)) {
        uint64_t name_size = at_cursor_u32(&notes), value_size = at_cursor_u32(&notes);
        uint32_t type = at_cursor_u32(&notes);
        const uint8_t *name = at_cursor_take(&notes, (name_size + 3) / 4 * 4);
        const uint8_t *value = at_cursor_take(&notes, (value_size + 3) / 4 * 4);
        if (name && value && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4)) {
            struct at_build_id running = at_build_id_from(value, value_size);
            return at_build_id_equal(id, &running);
        }
    }
    return false;
}

struct at_span at_host_vdso(void)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number */
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header || header->e_machine != EM_AARCH64)
        return (struct at_span){0};
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return (struct at_span){(const uint8_t *)header, size};
}

/* 0 where the file system does not tell. */
static uint32_t generation_of(int fd)
{
    long generation = 0;
    return ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 ? (uint32_t)generation : 0;
}

enum at_file_match at_host_match_file(const struct at_image_request *request, const char *path)
{
    const struct at_inode *recorded = &request->inode;
    if (!request->machine.is_this_host || !recorded->number)
        return AT_FILE_UNKNOWN;
    AT_AUTO(at_closep) int fd = -1;
    at_error_destroy(at_open_regular(path, &fd));
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return AT_FILE_UNKNOWN;
    uint64_t written = request->machine.written;
    if (written && status.st_mtime > 0 && (uint64_t)status.st_mtime > written)
        return AT_FILE_CHANGED;
    if (major(status.st_dev) != recorded->major || minor(status.st_dev) != recorded->minor)
        return AT_FILE_UNKNOWN;
    struct at_inode found = {.number = status.st_ino, .generation = generation_of(fd)};
    return at_inodes_differ(recorded, &found) ? AT_FILE_CHANGED : AT_FILE_SAME;
}
