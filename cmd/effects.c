#include "effects.h"

#include <sys/stat.h>

#include "support/text.h"

static const char code[] = "unused-option";
static const char leave_it_out[] = "leave it out";

/* A list of options, for ignore_all. */
#define OPTIONS(...) ((const enum option_id[]){__VA_ARGS__, OPTION_COUNT})

void effects_deinit(struct effects *effects)
{
    at_vector_deinit(&effects->used_files);
    at_warnings_deinit(&effects->warnings);
}

void effects_ignore(struct effects *effects, const struct options *options, enum option_id id,
                    const char *reason)
{
    if (option_value(options, id))
        at_warn(&effects->warnings, code, leave_it_out, "--%s has no effect: %s",
                option_table[id].name, reason);
}

static void ignore_all(struct effects *effects, const struct options *options,
                       const enum option_id *ids, const char *reason)
{
    for (; *ids != OPTION_COUNT; ids++)
        effects_ignore(effects, options, *ids, reason);
}

/* Whether the binaries that were consulted are all those that the command used. */
static bool knows_its_binaries(const struct options *options, const struct at_session *session)
{
    /* Other commands follow a path through code that they never name. */
    if (at_session_gives(session, AT_GIVES_PATH) && options->command != COMMAND_STATS &&
        options->command != COMMAND_DIFF)
        return false;
    at_vector_for_each (binary, &session->binaries) {
        if (binary->consulted)
            return true;
    }
    return false;
}

/* The image that a file has in its own right, or NULL. */
static struct at_image *image_of(const struct at_session *session, const struct at_image_file *file)
{
    at_vector_for_each (binary, &session->binaries) {
        if (binary->path == file->path)
            return binary->image;
    }
    return NULL;
}

/* A file that was refused counts too, since another warning says why. */
static bool is_used(const struct at_session *session, const struct at_image_file *file)
{
    struct at_image *own = image_of(session, file);
    const struct at_segment *segments;
    /* A file without code, such as dwz makes, serves other debug files. */
    if (!own || !at_image_segments(own, &segments))
        return true;
    const struct at_build_id *id = &at_image_status(own)->build_id;
    at_vector_for_each (binary, &session->binaries) {
        if (!binary->consulted || !binary->image)
            continue;
        const struct at_image_status *status = at_image_status(binary->image);
        if (at_compare_strings(status->found_path, file->path) == 0 ||
            at_compare_strings(status->ignored, file->path) == 0 ||
            (id->size && at_build_id_equal(id, &status->build_id)))
            return true;
    }
    return false;
}

static void observe_kernel(struct effects *effects, const struct at_session *session)
{
    const struct at_history *history = session->capture->history;
    const struct at_image_search *search = session->options.search;
    for (uint32_t i = 0; i < at_history_module_count(history); i++) {
        const struct at_binary *binary = &session->binaries.items[i];
        if (!binary->consulted || !binary->image)
            continue;
        enum at_module_type type = at_history_module(history, i)->type;
        const struct at_image_status *status = at_image_status(binary->image);
        bool is_listed = status->state != AT_IMAGE_FOUND ||
                         at_compare_strings(status->found_path, search->kallsyms) == 0;
        bool is_module = type == AT_MODULE_KERNEL_OBJECT;
        effects->needs_kernel |= is_module || type == AT_MODULE_KERNEL || type == AT_MODULE_VDSO;
        effects->needs_kallsyms |= is_module || (type == AT_MODULE_KERNEL && is_listed);
    }
    /* Where the capture has no record of the kernel, those options place it themselves. */
    at_vector_for_each (binary, &session->binaries) {
        if (binary->consulted && binary->yields_to_dumps)
            effects->needs_kernel = effects->needs_kallsyms = true;
    }
}

static bool has_code(struct at_image *image)
{
    const struct at_segment *segments;
    for (size_t i = 0, count = image ? at_image_segments(image, &segments) : 0; i < count; i++) {
        if (segments[i].executable && at_image_code(image, segments[i].offset).size)
            return true;
    }
    return false;
}

/* Most cores' SPE records do not say that a branch is a call or a return. Its instruction does. */
static void observe_kinds(struct effects *effects, const struct options *options,
                          const struct at_session *session)
{
    if (!strpbrk(option_value(options, OPTION_ITRACE) ?: "", "cr"))
        return;
    at_vector_for_each (binary, &session->binaries) {
        if (!binary->consulted || has_code(binary->image))
            continue;
        at_warn(&effects->warnings, "unknown-kinds",
                "give the binary, and not only its debug file, with --elf or --symfs",
                "the code of %s is not available, so its calls and returns are listed only if the "
                "SPE records mark them as such",
                binary->path);
        return;
    }
}

struct at_error *effects_observe(struct effects *effects, const struct options *options,
                                 const struct at_session *session)
{
    const struct at_capture *capture = session->capture;
    bool has_path = at_session_gives(session, AT_GIVES_PATH);
    bool has_mappings = at_history_module_count(capture->history);
    effects->has_capture = true;
    effects->has_paths |= has_path;
    effects->has_samples |= !has_path;
    effects->has_mappings |= has_mappings;
    effects->has_raw_buffer |= strcmp(capture->recording.container, "raw buffer") == 0;

    if (!has_path)
        observe_kinds(effects, options, session);
    bool is_known = knows_its_binaries(options, session);
    if (is_known && has_mappings)
        observe_kernel(effects, session);
    else
        effects->needs_kernel = effects->needs_kallsyms = true;
    const struct at_image_search *search = session->options.search;
    for (size_t i = 0; i < search->file_count; i++) {
        if (!is_known || is_used(session, &search->files[i]))
            AT_TRY_ALLOC(at_vector_push(&effects->used_files, search->files[i].path));
    }
    return NULL;
}

/* Lists such as --elf's add up, so these could be expected to. */
static void check_repeats(struct effects *effects, const struct options *options)
{
    const enum option_id *id =
        OPTIONS(OPTION_TO, OPTION_VIEW, OPTION_SORT, OPTION_FIELDS, OPTION_ITRACE, OPTION_OLD_SYMFS,
                OPTION_NEW_SYMFS, OPTION_METRIC, OPTION_SYMFS, OPTION_VMLINUX, OPTION_KALLSYMS,
                OPTION_BUILDID_DIR, OPTION_CPU_MODEL, OPTION_OUTPUT);
    for (; *id != OPTION_COUNT; id++) {
        const char *last = option_value(options, *id);
        at_vector_for_each (value, &options->values[*id]) {
            if (strcmp(*value, last) != 0)
                at_warn(&effects->warnings, code, "give it once",
                        "--%s %s has no effect: only the last value, %s, is used",
                        option_table[*id].name, *value, last);
        }
    }
}

static bool is_same_file(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static void check_repeated_captures(struct effects *effects, const option_values *paths)
{
    for (size_t i = 1; i < paths->count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (!is_same_file(paths->items[earlier], paths->items[i]))
                continue;
            at_warn(&effects->warnings, "repeated-capture", "name each capture once",
                    "%s and %s are the same file, so its samples count twice and the confidence "
                    "intervals are too narrow",
                    paths->items[earlier], paths->items[i]);
            return;
        }
    }
}

static void check_source(struct effects *effects, const struct options *options, bool writes_page)
{
    bool is_decode = options->command == COMMAND_DECODE;
    if (is_decode && !option_value(options, OPTION_INSN_TRACE) &&
        !strstr(option_value(options, OPTION_FIELDS) ?: "", "source_text"))
        ignore_all(effects, options, OPTIONS(OPTION_SOURCE_DIR, OPTION_NO_SOURCE),
                   "only --insn-trace and the field source_text show source");
    else if (!is_decode && !writes_page && options->command != COMMAND_ANNOTATE)
        ignore_all(effects, options, OPTIONS(OPTION_SOURCE_DIR, OPTION_NO_SOURCE),
                   "only --format html shows source");
    else if (option_value(options, OPTION_NO_SOURCE))
        effects_ignore(effects, options, OPTION_SOURCE_DIR, "--no-source leaves all source out");
    else if (!effects->has_read_source)
        effects_ignore(effects, options, OPTION_SOURCE_DIR,
                       "the report shows no function whose source was found");
}

static void check_comparison(struct effects *effects, const struct options *options)
{
    if (option_value(options, OPTION_FIRST_DIVERGENCE))
        ignore_all(effects, options,
                   OPTIONS(OPTION_VIEW, OPTION_BY, OPTION_INTERVAL, OPTION_SORT, OPTION_TOP,
                           OPTION_MIN_SAMPLES, OPTION_PREDICTOR, OPTION_METRIC, OPTION_WORK,
                           OPTION_MIN_GROWTH, OPTION_MIN_CHANGE),
                   "--first-divergence compares control flow, and prints no table of counts");
    const enum option_id sides[] = {OPTION_OLD_SYMFS, OPTION_NEW_SYMFS};
    bool needs_symfs = false;
    for (size_t i = 0; i < AT_COUNT(sides); i++) {
        if (!effects->has_side_capture[i])
            effects_ignore(effects, options, sides[i], "that side is a saved report");
        else if (!option_value(options, sides[i]))
            needs_symfs = true;
    }
    if (effects->has_capture && !needs_symfs)
        effects_ignore(effects, options, OPTION_SYMFS,
                       "--old-symfs or --new-symfs takes its place for every capture");
}

static void check_without_capture(struct effects *effects, const struct options *options)
{
    bool is_host = option_value(options, OPTION_HOST);
    const char *reason = is_host ? "--host reads no capture" : "every input is a saved report";
    ignore_all(effects, options,
               OPTIONS(OPTION_INPUT_TYPE, OPTION_WRITE_POINTER, OPTION_ENGINE, OPTION_VERIFY,
                       OPTION_PREDICTOR, OPTION_ELF, OPTION_SYMFS, OPTION_VMLINUX, OPTION_KALLSYMS,
                       OPTION_BUILDID_DIR),
               reason);
    if (is_host)
        ignore_all(effects, options, OPTIONS(OPTION_CPU, OPTION_TRACE_ID, OPTION_STRICT), reason);
    else
        ignore_all(effects, options, OPTIONS(OPTION_CONFIG, OPTION_CPU_MODEL), reason);
}

static void check_trace(struct effects *effects, const struct options *options)
{
    if (!effects->has_paths)
        ignore_all(effects, options, OPTIONS(OPTION_TRACE_ID, OPTION_ENGINE, OPTION_VERIFY),
                   "it is for CoreSight, and the trace is SPE");
    if (!effects->has_samples)
        effects_ignore(effects, options, OPTION_CPU_MODEL,
                       "it is for SPE, and the trace is CoreSight");
    if (!effects->has_paths && option_value(options, OPTION_EMIT_CONFIG))
        effects_ignore(effects, options, OPTION_CPU, "--emit-config describes every CPU");
    if (!effects->has_paths || !effects->has_raw_buffer)
        effects_ignore(effects, options, OPTION_WRITE_POINTER,
                       "the input is not a raw CoreSight buffer");
    const char *type = option_value(options, OPTION_INPUT_TYPE) ?: "";
    if (!effects->has_raw_buffer && (strcmp(type, "spe") == 0 || strcmp(type, "etm") == 0))
        effects_ignore(effects, options, OPTION_INPUT_TYPE, "the input is not a single file");
}

static bool was_used(const struct effects *effects, const char *path)
{
    at_vector_for_each (used, &effects->used_files) {
        if (*used == path)
            return true;
    }
    return false;
}

static void check_binaries(struct effects *effects, const struct options *options,
                           const struct at_image_search *search)
{
    bool follows_path = effects->has_paths && option_value(options, OPTION_VERIFY);
    if (options->command == COMMAND_DUMP && !follows_path) {
        ignore_all(
            effects, options,
            OPTIONS(OPTION_ELF, OPTION_SYMFS, OPTION_VMLINUX, OPTION_KALLSYMS, OPTION_BUILDID_DIR),
            "dump lists packets, and reads no code");
        if (effects->has_paths)
            effects_ignore(effects, options, OPTION_ENGINE,
                           "dump always lists packets with OpenCSD");
        return;
    }
    if (!effects->has_mappings && !search->file_count && !search->vmlinux && !search->kallsyms)
        ignore_all(effects, options,
                   OPTIONS(OPTION_SYMFS, OPTION_OLD_SYMFS, OPTION_NEW_SYMFS, OPTION_BUILDID_DIR),
                   "the capture names no binary to look for, so give the code with --elf");
    if (!effects->needs_kernel)
        ignore_all(effects, options, OPTIONS(OPTION_VMLINUX, OPTION_KALLSYMS),
                   "nothing was recorded in the kernel");
    else if (!effects->needs_kallsyms)
        effects_ignore(effects, options, OPTION_KALLSYMS, "no kernel symbol was needed from it");
    /* The files of --elf come ahead of those of --config. */
    for (size_t i = 0; i < options->values[OPTION_ELF].count; i++) {
        const char *path = search->files[i].path;
        if (!was_used(effects, path))
            at_warn(&effects->warnings, code,
                    "give the file the name that it had when it ran, or give its load address as "
                    "FILE@ADDRESS",
                    "--elf %s has no effect: none of the recorded code was taken from it", path);
    }
}

void effects_check(struct effects *effects, const struct options *options,
                   const struct at_image_search *search, bool writes_page)
{
    check_repeats(effects, options);
    if (options->command == COMMAND_STATS)
        check_repeated_captures(effects, &options->values[OPTION_INPUT]);
    check_repeated_captures(effects, &options->values[OPTION_OLD]);
    check_repeated_captures(effects, &options->values[OPTION_NEW]);
    check_source(effects, options, writes_page);
    if (options->command == COMMAND_DIFF)
        check_comparison(effects, options);
    if (effects->has_capture) {
        check_trace(effects, options);
        check_binaries(effects, options, search);
    } else {
        check_without_capture(effects, options);
    }
}
