#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    COPY_SIZE = 1 << 20
};

/* Null unless AddressSanitizer is linked in. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak)) void __asan_poison_memory_region(const volatile void *start, size_t size);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *start, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The rest of a file's last page is readable, so the sanitizer must be told that it is not ours. */
static void mark_tail(struct at_span bytes, void (*mark)(const volatile void *start, size_t size))
{
    if (mark)
        mark(bytes.data + bytes.size, -bytes.size % (size_t)sysconf(_SC_PAGESIZE));
}

void at_closep(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static struct at_error *check_regular(const struct stat *info, const char *name)
{
    if (S_ISREG(info->st_mode))
        return NULL;
    if (S_ISDIR(info->st_mode))
        return at_error_from_errno(EISDIR, "%s", name);
    return at_error_create("%s: not a regular file", name);
}

struct at_error *at_open_regular(const char *path, int *ret_fd)
{
    /* Opening a device can have effects, so look first; then again, since the path may change. */
    struct stat info;
    if (stat(path, &info) != 0)
        return at_error_from_errno(errno, "%s", path);
    AT_TRY(check_regular(&info, path));
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return at_error_from_errno(errno, "%s", path);
    struct at_error *error =
        fstat(fd, &info) == 0 ? check_regular(&info, path) : at_error_from_errno(errno, "%s", path);
    if (error)
        close(fd);
    else
        *ret_fd = fd;
    return error;
}

struct at_error *at_file_init_fd(struct at_file *file, int fd, const char *name)
{
    *file = (struct at_file){0};
    struct stat info;
    if (fstat(fd, &info) != 0)
        return at_error_from_errno(errno, "%s", name);
    AT_TRY(check_regular(&info, name));
    if (info.st_size == 0)
        return NULL;
    void *data = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return at_error_from_errno(errno, "%s: cannot map it", name);
    file->bytes = (struct at_span){data, (size_t)info.st_size};
    mark_tail(file->bytes, __asan_poison_memory_region);
    return NULL;
}

struct at_error *at_file_init(struct at_file *file, const char *path)
{
    *file = (struct at_file){0};
    AT_AUTO(at_closep) int fd = -1;
    AT_TRY(at_open_regular(path, &fd));
    return at_file_init_fd(file, fd, path);
}

struct at_error *at_file_init_pipe(struct at_file *file, int fd, const char *name)
{
    *file = (struct at_file){0};
    AT_AUTO(at_closep) int spool = -1;
    AT_TRY(at_spool_open(&spool));
    AT_AUTO_FREE char *chunk = malloc(COPY_SIZE);
    AT_TRY_ALLOC(chunk);
    for (ssize_t size; (size = read(fd, chunk, COPY_SIZE)) != 0;) {
        if (size > 0)
            AT_TRY(at_spool_write(spool, chunk, (size_t)size));
        else if (errno != EINTR)
            return at_error_from_errno(errno, "%s", name);
    }
    return at_file_init_fd(file, spool, name);
}

void at_file_deinit(struct at_file *file)
{
    if (file->bytes.data) {
        mark_tail(file->bytes, __asan_unpoison_memory_region);
        munmap((void *)file->bytes.data, file->bytes.size);
    }
    *file = (struct at_file){0};
}

static struct at_error *with_spool_hint(struct at_error *error)
{
    return at_error_with_hint(error, "set TMPDIR to a writable folder with room for the capture");
}

struct at_error *at_spool_open(int *ret_fd)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/tmp";
    char *path;
    AT_TRY_ALLOC(asprintf(&path, "%s/armtrace-XXXXXX", folder) >= 0);
    *ret_fd = mkostemp(path, O_CLOEXEC);
    int number = errno;
    if (*ret_fd >= 0)
        unlink(path);
    free(path);
    if (*ret_fd < 0)
        return with_spool_hint(
            at_error_from_errno(number, "%s: cannot create a temporary file", folder));
    return NULL;
}

struct at_error *at_spool_write(int fd, const void *data, size_t size)
{
    struct at_error *error = at_write_all(fd, data, size, "temporary file");
    return error ? with_spool_hint(error) : NULL;
}

struct at_error *at_write_all(int fd, const void *data, size_t size, const char *name)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return at_error_from_errno(errno, "%s: cannot write", name);
    }
    return NULL;
}

void at_file_release(struct at_span bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), skipped = -(uintptr_t)bytes.data % page;
    /* For a few pages, the call costs more than it saves. */
    if (bytes.size >= skipped + 16 * page)
        madvise((void *)(bytes.data + skipped), (bytes.size - skipped) / page * page,
                MADV_DONTNEED);
}

bool at_can_map(size_t size)
{
    void *probe = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (probe == MAP_FAILED)
        return false;
    munmap(probe, size);
    return true;
}
