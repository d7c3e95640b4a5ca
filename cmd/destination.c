#include "destination.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "signals.h"
#include "support/choice.h"
#include "support/text.h"
#include "terminal.h"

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
    const char *word = option_value(options, OPTION_FORMAT) ?: words[0];
    size_t index;
    AT_TRY(at_choose(AT_CHOICES("format", words), word, strlen(word), &index));
    *ret = at_formats[index];
    const struct command *command = &commands[options->command];
    if ((*ret)->holds & command->writes)
        return NULL;
    AT_AUTO(at_buffer_deinit) struct at_buffer names = {0};
    format_names_append(&names, command->writes);
    return at_error_with_hint(at_error_create("%s cannot write %s", command->name, word),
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
            if (holds(*value, destination->target))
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
        return at_error_with_hint(
            at_error_from_errno(number, "%s: cannot create it", destination->output.name),
            "give -o a file in a folder that exists and is writable");
    }
    destination->draft = draft;
    destination->output.fd = fd;
    signals_set_draft(draft);
    /* A file system without modes is no reason to fail. */
    (void)fchmod(fd, mode);
    return NULL;
}

static struct at_error *open_file(struct destination *destination, const struct options *options)
{
    const char *path = destination->output.name;
    struct stat info;
    bool exists = stat(path, &info) == 0;
    if (exists && !S_ISREG(info.st_mode)) {
        /* A device or a pipe cannot be replaced, and has no contents to keep. */
        destination->output.fd = open(path, O_WRONLY | O_CLOEXEC);
        return destination->output.fd < 0 ? at_error_from_errno(errno, "%s", path) : NULL;
    }
    destination->target = exists ? realpath(path, NULL) : strdup(path);
    if (!destination->target)
        return at_error_from_errno(errno, "%s", path);
    destination->replaces = exists;
    if (exists)
        destination->old = info;
    AT_TRY(spare_options(destination, options));
    return open_draft(destination, exists ? info.st_mode & 0777 : default_mode());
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
    output->width = terminal_width(output->fd);
    output->colour = terminal_has_colour(output->fd);
    return NULL;
}

struct at_error *destination_commit(struct destination *destination)
{
    if (!destination->draft)
        return NULL;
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
