/* Every place where a source file is looked for, and which files may be read as source. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "image/internal.h"
#include "support/text.h"

/* Languages that compile to machine code, and the inputs of their usual generators. */
bool at_is_source_name(const char *path)
{
    static const char *const extensions[] = {
        "c",   "h",   "i",   "cc",  "cp",  "cpp",   "cxx",  "c++",  "cppm", "ixx",  "hh",   "hp",
        "hpp", "hxx", "h++", "ii",  "inc", "inl",   "ipp",  "tcc",  "tpp",  "txx",  "def",  "s",
        "sx",  "asm", "m",   "mm",  "cu",  "cuh",   "cl",   "hip",  "ispc", "rs",   "go",   "zig",
        "d",   "di",  "nim", "cr",  "jl",  "swift", "kt",   "java", "cs",   "dart", "vala", "odin",
        "f",   "for", "f77", "f90", "f95", "f03",   "f08",  "adb",  "ads",  "pas",  "cob",  "cbl",
        "hs",  "ml",  "mli", "mll", "mly", "pyx",   "pxd",  "pxi",  "xs",   "y",    "yy",   "ypp",
        "l",   "ll",  "lex", "rl",  "re",  "gperf", "dasc",
    };
    const char *dot = strrchr(at_basename(path), '.');
    /* The headers of the C++ library, such as <vector>, have no extension. */
    if (!dot)
        return strstr(path, "/include/c++/");
    for (size_t i = 0; i < AT_COUNT(extensions); i++)
        if (strcasecmp(dot + 1, extensions[i]) == 0)
            return true;
    return false;
}

/* `real` has no links and no "..". */
static bool is_in_source_dir(const struct at_image_search *search, const char *real)
{
    for (size_t i = 0; i < search->source_dir_count; i++) {
        char folder[PATH_MAX];
        if (!realpath(search->source_dirs[i], folder) || !at_starts_with(real, folder))
            continue;
        if (real[strlen(folder)] == '/' || strcmp(folder, "/") == 0)
            return true;
    }
    return false;
}

static bool read_text(struct at_image_set *set, struct at_source_text *text, const char *path)
{
    struct at_error *error = at_file_init(&text->file, path);
    if (error) {
        if (at_error_errno(error) == ENOMEM)
            set->starved = true;
        at_error_destroy(error);
        return false;
    }
    text->withheld = false;
    if (set->search.on_source)
        set->search.on_source(set->search.context, path);
    return true;
}

static bool try_file(struct at_image_set *set, struct at_source_text *text, const char *path)
{
    char real[PATH_MAX];
    if (!realpath(path, real))
        return false;
    if (at_is_source_name(real) || is_in_source_dir(&set->search, real))
        return read_text(set, text, real);
    text->withheld = true;
    return false;
}

static bool try_under(struct at_image_set *set, struct at_source_text *text, const char *folder,
                      const char *tail)
{
    char path[PATH_MAX];
    int length = snprintf(path, sizeof(path), "%s/%s", folder, tail);
    return length > 0 && length < PATH_MAX && try_file(set, text, path);
}

/* The longest tail wins in whichever folder it is, since short names such as util.c recur. */
static bool try_source_dirs(struct at_image_set *set, struct at_source_text *text)
{
    for (const char *tail = text->name; tail; tail = strchr(tail, '/')) {
        tail += strspn(tail, "/");
        for (size_t i = 0; i < set->search.source_dir_count; i++)
            if (try_under(set, text, set->search.source_dirs[i], tail))
                return true;
    }
    return false;
}

/* Servers know source by its absolute path alone. */
static bool try_server(struct at_image *image, struct at_source_text *text)
{
    if (*text->name != '/' || !at_is_source_name(text->name))
        return false;
    struct at_debuginfod_answer answer = {0};
    if (!at_debuginfod_ask(image->set->debuginfod, AT_DEBUGINFOD_SOURCE, &image->elf.build_id,
                           text->name, &answer))
        image->set->starved = true;
    return answer.path && read_text(image->set, text, answer.path);
}

static void find_text(struct at_image *image, struct at_source_text *text)
{
    struct at_image_set *set = image->set;
    const char *symfs = set->search.symfs;
    if (try_source_dirs(set, text) || (symfs && try_under(set, text, symfs, text->name)) ||
        try_file(set, text, text->name))
        return;
    try_server(image, text);
}

static struct at_source_text text_locked(struct at_image *image, const char *name)
{
    at_vector_for_each (known, &image->texts)
        if (strcmp(known->name, name) == 0)
            return *known;
    struct at_source_text text = {.name = at_arena_string(&image->arena, name, strlen(name))};
    if (!text.name || !at_vector_push(&image->texts, text)) {
        image->set->starved = true;
        return text;
    }
    find_text(image, at_vector_last(&image->texts));
    return *at_vector_last(&image->texts);
}

static struct at_source_text text_of(struct at_image *image, const char *file)
{
    if (image->set->search.no_source)
        return (struct at_source_text){.withheld = true};
    if (!file || strlen(file) >= PATH_MAX)
        return (struct at_source_text){0};
    at_image_status(image); /* finds the binary, whose build id a server needs */
    pthread_mutex_lock(&image->lock);
    struct at_source_text text = text_locked(image, file);
    pthread_mutex_unlock(&image->lock);
    return text;
}

struct at_span at_image_source(struct at_image *image, const char *file)
{
    return text_of(image, file).file.bytes;
}

bool at_image_withholds_source(struct at_image *image, const char *file)
{
    return text_of(image, file).withheld;
}
