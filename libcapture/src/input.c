#include "input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/text.h"

bool at_is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

bool at_is_snapshot_index(const char *path)
{
    return strcasecmp(at_basename(path), "snapshot.ini") == 0;
}

const char *at_input_name(const char *path)
{
    return at_is_standard_input(path) ? "standard input" : path;
}

/* Standard input, or the pipe that a shell makes for <(command). */
static struct at_error *read_descriptor(int fd, const char *name, struct at_file *ret)
{
    if (isatty(fd))
        return at_error_with_hint(
            at_error_create("%s is a terminal", name),
            "pipe a capture in, as in `perf record -o - ... | armtrace stats -`");
    struct stat status;
    bool is_regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    if (is_regular && lseek(fd, 0, SEEK_CUR) == 0)
        return at_file_init_fd(ret, fd, name);
    return at_file_init_pipe(ret, fd, name);
}

static struct at_error *read_fifo(const char *path, struct at_file *ret)
{
    AT_AUTO(at_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return at_error_from_errno(errno, "%s", path);
    return read_descriptor(fd, path, ret);
}

/* perf lets only the user who recorded a capture read it, and recording often takes sudo. */
static struct at_error *check_permission(const char *path)
{
    if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0 || errno != EACCES)
        return NULL;
    return at_error_with_hint(at_error_from_errno(EACCES, "%s", path),
                              "if root recorded it, make it yours with `sudo chown -R $USER FILE`");
}

struct at_error *at_input_open(const char *path, struct at_file *ret)
{
    *ret = (struct at_file){0};
    if (at_is_standard_input(path)) {
        AT_TRY(read_descriptor(STDIN_FILENO, at_input_name(path), ret));
    } else {
        struct stat status;
        if (stat(path, &status) != 0 || at_is_snapshot_index(path))
            return NULL;
        AT_TRY(check_permission(path));
        if (S_ISFIFO(status.st_mode))
            AT_TRY(read_fifo(path, ret));
        else if (S_ISREG(status.st_mode))
            AT_TRY(at_file_init(ret, path));
        else
            return NULL;
    }
    /*
     * A pipe that held nothing must not look unopened, because opening it again would wait for a
     * writer that has gone. A span of no bytes owns no mapping, wherever it points.
     */
    if (!ret->bytes.size)
        ret->bytes.data = (const uint8_t *)"";
    return NULL;
}
