#include "destination.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "capture/capture.h"
#include "sample/image.h"
#include "signals.h"
#include "support/choice.h"
#include "support/text.h"
#include "terminal.h"

enum {
    MOST_LINKS = 40 /* in one path, as in Linux */
};

void format_names_append(struct at_buffer *out, unsigned holding)
{
    const char *separator = "";
    for (size_t i = 0; at_formats[i]; i++) {
        if (at_formats[i]->holds & holding) {
            at_buffer_printf(out, "%s%s", separator, at_formats[i]->name);
            separator = ", ";
        }
    }
}

static struct at_error *read_format(const struct options *options, const struct at_format **ret)
{
    const char *words[MOST_CHOICES] = {0};
    for (size_t i = 0; at_formats[i]; i++)
        words[i] = at_formats[i]->name;
    const char *word = option_value(options, OPTION_FORMAT) ?: at_formats[0]->name;
    size_t index;
    AT_TRY(at_choose(AT_CHOICES("format", words), word, strlen(word), &index));
    *ret = at_formats[index];
    const struct command *command = &commands[options->command];
    if ((*ret)->holds & command->writes)
        return NULL;
    AT_AUTO(at_buffer_deinit) struct at_buffer names = {0};
    format_names_append(&names, command->writes);
    return at_error_with_hint(at_error_create("%s cannot write the format %s", command->name, word),
                              "choose from %s", at_buffer_string(&names));
}

static struct at_error *would_replace(const struct destination *destination)
{
    return at_error_with_hint(
        at_error_create("%s: the output would replace an input", destination->output.name),
        "give -o another name");
}

struct at_error *destination_spare(const struct destination *destination, const char *input)
{
    struct stat info;
    if (!destination->replaces || !input ||
        (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &info) : stat(input, &info)) != 0)
        return NULL;
    bool same = info.st_dev == destination->old.st_dev && info.st_ino == destination->old.st_ino;
    return same ? would_replace(destination) : NULL;
}

/* Whether `input` stands for a capture's directory, and `target` is in that. */
static bool holds(const char *input, const char *target)
{
    char folder[PATH_MAX];
    if (!realpath(input, folder))
        return false;
    bool is_index = strcasecmp(at_basename(folder), "snapshot.ini") == 0;
    size_t length = is_index ? (size_t)(at_basename(folder) - folder - 1) : strlen(folder);
    return strncmp(target, folder, length) == 0 && target[length] == '/';
}

static struct at_error *spare_options(const struct destination *destination,
                                      const struct options *options)
{
    static const enum option_id inputs[] = {OPTION_INPUT,  OPTION_OLD,     OPTION_NEW,
                                            OPTION_CONFIG, OPTION_VMLINUX, OPTION_KALLSYMS};
    for (size_t i = 0; destination->replaces && i < AT_COUNT(inputs); i++) {
        at_vector_for_each (value, &options->values[inputs[i]]) {
            AT_TRY(destination_spare(destination, *value));
            if (destination->target && holds(*value, destination->target))
                return would_replace(destination);
        }
    }
    return NULL;
}

static mode_t default_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static struct at_error *cannot_create(const struct destination *destination, int number)
{
    return at_error_with_hint(
        at_error_from_errno(number, "%s: cannot create it", destination->output.name),
        "give -o a file in a folder that exists and is writable");
}

static struct at_error *open_draft(struct destination *destination, mode_t mode)
{
    const char *target = destination->target;
    char *draft;
    int folder = (int)(at_basename(target) - target);
    AT_TRY_ALLOC(asprintf(&draft, "%.*s.armtrace-XXXXXX", folder, target) >= 0);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0) {
        int number = errno;
        free(draft);
        return cannot_create(destination, number);
    }
    destination->draft = draft;
    destination->output.fd = fd;
    signals_set_draft(draft);
    /* A file system without modes is no reason to fail. */
    (void)fchmod(fd, mode);
    return NULL;
}

static struct at_error *would_destroy(const struct destination *destination, const char *what)
{
    return at_error_with_hint(
        at_error_create("%s: the output would replace %s", destination->output.name, what),
        "give -o another name, or remove the file first");
}

static bool is_binary(struct at_span bytes)
{
    return bytes.size >= SELFMAG && memcmp(bytes.data, ELFMAG, SELFMAG) == 0;
}

/* False for a file that cannot be read. */
static bool has_contents(const char *path, bool (*test)(struct at_span bytes))
{
    AT_AUTO(at_file_deinit) struct at_file file;
    at_error_destroy(at_file_init(&file, path));
    return test(file.bytes);
}

static struct at_error *check_replaceable(const struct destination *destination)
{
    const char *target = destination->target;
    /* A rename needs no right to the file that it replaces, and root has every right. */
    if (!(destination->old.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) || access(target, W_OK) != 0)
        return would_destroy(destination, "a read-only file");
    if (strcasecmp(at_basename(target), "snapshot.ini") == 0 ||
        has_contents(target, at_bytes_are_capture))
        return would_destroy(destination, "a capture");
    return NULL;
}

/* A path whose folder is resolved, and whose last part is not. */
struct place {
    char folder[PATH_MAX], path[PATH_MAX];
};

/* These two return false with errno set. */
static bool join(char path[static PATH_MAX], const char *folder, const char *name)
{
    const char *slash = at_ends_with(folder, "/") ? "" : "/";
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%s%s%s", folder, slash, name) < PATH_MAX;
}

static bool find_place(const char *path, struct place *ret)
{
    const char *name = at_basename(path);
    AT_AUTO_FREE char *folder = name == path ? strdup(".") : strndup(path, (size_t)(name - path));
    return folder && realpath(folder, ret->folder) && join(ret->path, ret->folder, name);
}

static bool is_in_proc(const struct place *place)
{
    struct statfs system;
    return statfs(place->folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/*
 * Follows symbolic links to the file, which need not exist. It stops at a link in /proc, where
 * /dev/stdout and /dev/fd lead, since such a link stands for an open descriptor and not for a name.
 */
static bool follow_links(const char *path, struct place *ret)
{
    char link[PATH_MAX], next[PATH_MAX];
    for (int links = 0; links < MOST_LINKS; links++) {
        if (!find_place(path, ret))
            return false;
        ssize_t length = is_in_proc(ret) ? -1 : readlink(ret->path, link, sizeof(link) - 1);
        if (length < 0)
            return true;
        link[length] = '\0';
        if (!join(next, *link == '/' ? "/" : ret->folder, link))
            return false;
        path = next;
    }
    errno = ELOOP;
    return false;
}

/* One of our own descriptors is shared rather than opened again, so that it keeps its position. */
static struct at_error *write_through(struct destination *destination, const struct place *place)
{
    char own[PATH_MAX];
    uint64_t number;
    bool is_own = realpath("/proc/self/fd", own) && strcmp(own, place->folder) == 0 &&
                  at_parse_u64(at_basename(place->path), &number) && number <= INT_MAX;
    int fd = is_own ? fcntl((int)number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                    : open(place->path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return at_error_from_errno(errno, "%s", destination->output.name);
    destination->output.fd = fd;
    return NULL;
}

static struct at_error *open_file(struct destination *destination, const struct options *options)
{
    struct place place;
    if (!follow_links(destination->output.name, &place))
        return cannot_create(destination, errno);
    bool exists = stat(place.path, &destination->old) == 0;
    if (is_in_proc(&place) || (exists && !S_ISREG(destination->old.st_mode)))
        return write_through(destination, &place);
    AT_TRY_ALLOC(destination->target = strdup(place.path));
    if (!exists)
        return open_draft(destination, default_mode());
    destination->replaces = true;
    AT_TRY(spare_options(destination, options));
    AT_TRY(check_replaceable(destination));
    return open_draft(destination, destination->old.st_mode & 0777);
}

/* The shell may have opened an input for appending. */
static struct at_error *check_descriptor(const struct destination *destination,
                                         const struct options *options)
{
    struct destination opened = {.output = destination->output};
    opened.replaces = fstat(opened.output.fd, &opened.old) == 0 && S_ISREG(opened.old.st_mode);
    return spare_options(&opened, options);
}

struct at_error *destination_init(struct destination *destination, const struct options *options)
{
    *destination = (struct destination){.output = {.fd = STDOUT_FILENO, .name = "standard output"}};
    struct at_output *output = &destination->output;
    AT_TRY(option_blame(OPTION_FORMAT, read_format(options, &output->format)));
    const char *path = option_value(options, OPTION_OUTPUT);
    if (path && !*path)
        return option_blame(OPTION_OUTPUT, at_error_create("the file's name is empty"));
    if (path && strcmp(path, "-") != 0) {
        output->name = path;
        AT_TRY(open_file(destination, options));
    }
    if (!destination->draft)
        AT_TRY(check_descriptor(destination, options));
    output->width = terminal_width(output->fd);
    output->colour = terminal_has_colour(output->fd);
    return NULL;
}

struct at_error *destination_commit(struct destination *destination)
{
    if (!destination->draft)
        return NULL;
    /* This comes last, so that a file that was an input has been named as one. */
    if (destination->replaces && has_contents(destination->target, is_binary))
        return would_destroy(destination, "a binary");
    if (destination->replaces && destination->old.st_size && at_is_source_name(destination->target))
        return would_destroy(destination, "a source file");
    /* Some file systems report a full disk only on closing. */
    int fd = destination->output.fd;
    destination->output.fd = -1;
    if (close(fd) != 0 || rename(destination->draft, destination->target) != 0)
        return at_error_from_errno(errno, "%s: cannot write", destination->output.name);
    signals_set_draft(NULL);
    free(AT_TAKE(destination->draft));
    return NULL;
}

void destination_deinit(struct destination *destination)
{
    if (destination->output.fd > STDERR_FILENO)
        close(destination->output.fd);
    if (destination->draft)
        unlink(destination->draft);
    signals_set_draft(NULL);
    free(destination->draft);
    free(destination->target);
}
