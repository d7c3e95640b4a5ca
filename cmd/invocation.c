#include "invocation.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "sample/verify.h"
#include "support/choice.h"
#include "support/text.h"
#include "terminal.h"

enum {
    MOST_THREADS = 1024
};

static struct at_error *read_filter(struct invocation *invocation, enum at_dimension dimension)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (at_compare_strings(option_table[id].name, at_dimensions[dimension].filter) != 0)
            continue;
        at_vector_for_each (value, &invocation->options->values[id])
            AT_TRY(option_blame(id, at_filter_add(&invocation->filter, dimension, *value)));
    }
    return NULL;
}

static struct at_error *read_filters(struct invocation *invocation)
{
    for (enum at_dimension dimension = 0; dimension < AT_DIMENSIONS; dimension++)
        AT_TRY(read_filter(invocation, dimension));
    return at_names_want(&invocation->names, &invocation->filter);
}

static struct at_error *read_choices(struct invocation *invocation)
{
    static const char *const types[] = {
        [AT_INPUT_AUTO] = "auto",         [AT_INPUT_PERF] = "perf", [AT_INPUT_SPE] = "spe",
        [AT_INPUT_SNAPSHOT] = "snapshot", [AT_INPUT_ETM] = "etm",
    };
    static const char *const engines[] = {
        [AT_ENGINE_AUTO] = "auto", [AT_ENGINE_OPENCSD] = "opencsd", [AT_ENGINE_FAST] = "fast"};
    size_t type = AT_INPUT_AUTO, engine = AT_ENGINE_AUTO, predictor = AT_PREDICTOR_NONE;
    AT_TRY(option_choice(invocation->options, OPTION_INPUT_TYPE, AT_CHOICES("type", types), &type));
    AT_TRY(
        option_choice(invocation->options, OPTION_ENGINE, AT_CHOICES("engine", engines), &engine));
    AT_TRY(option_choice(invocation->options, OPTION_PREDICTOR,
                         AT_CHOICES("model", at_predictor_names), &predictor));
    invocation->input_type = (enum at_input_type)type;
    invocation->engine = (enum at_engine_type)engine;
    invocation->predictor = (enum at_predictor_type)predictor;
    return NULL;
}

static struct at_error *read_write_pointer(struct invocation *invocation)
{
    const char *text = option_value(invocation->options, OPTION_WRITE_POINTER);
    /* Debuggers show a register as hex digits with zeros ahead, which is not meant as decimal. */
    bool is_padded = text && text[0] == '0' && isdigit((unsigned char)text[1]);
    if (!text || (!is_padded && at_parse_u64(text, &invocation->write_pointer)))
        return NULL;
    return option_blame(OPTION_WRITE_POINTER,
                        at_error_with_hint(at_error_create("cannot read '%s'", text),
                                           "give it in hex with 0x, such as 0x17f0"));
}

static struct at_error *read_config(struct invocation *invocation)
{
    AT_TRY(at_config_create(&invocation->config));
    at_vector_for_each (path, &invocation->options->values[OPTION_CONFIG])
        AT_TRY(at_config_load(invocation->config, *path));
    const char *model = option_value(invocation->options, OPTION_CPU_MODEL);
    return model ? option_blame(OPTION_CPU_MODEL, at_config_force_model(invocation->config, model))
                 : NULL;
}

/* A file's name may hold an @ of its own. */
static struct at_error *read_elf(struct invocation *invocation, const char *text)
{
    struct at_image_file file = {.path = text};
    const char *at = strrchr(text, '@');
    if (at && access(text, F_OK) != 0) {
        if (!at_parse_u64(at + 1, &file.bias))
            return at_error_with_hint(at_error_create("cannot read the address in '%s'", text),
                                      "give it in hex with 0x, such as app@0xaaaaaaaa0000");
        file.placed = true;
        file.path = at_arena_string(&invocation->arena, text, (size_t)(at - text));
    }
    AT_TRY_ALLOC(file.path && at_vector_push(&invocation->files, file));
    return NULL;
}

static void note_source(void *context, const char *path)
{
    struct invocation *invocation = context;
    invocation->effects.has_read_source = true;
    if (!invocation->source_error)
        invocation->source_error = destination_spare(&invocation->destination, path);
}

static struct at_error *read_binaries(struct invocation *invocation)
{
    const struct options *options = invocation->options;
    at_vector_for_each (value, &options->values[OPTION_ELF])
        AT_TRY(option_blame(OPTION_ELF, read_elf(invocation, *value)));
    const struct at_config_elf *listed;
    for (size_t i = 0, count = at_config_elf_files(invocation->config, &listed); i < count; i++)
        AT_TRY_ALLOC(at_vector_push(
            &invocation->files,
            (struct at_image_file){listed[i].path, listed[i].placed, listed[i].bias}));
    invocation->search = (struct at_image_search){
        .symfs = option_value(options, OPTION_SYMFS),
        .vmlinux = option_value(options, OPTION_VMLINUX),
        .kallsyms = option_value(options, OPTION_KALLSYMS),
        .buildid_dir = option_value(options, OPTION_BUILDID_DIR),
        .files = invocation->files.items,
        .file_count = invocation->files.count,
        .source_dirs = options->values[OPTION_SOURCE_DIR].items,
        .source_dir_count = options->values[OPTION_SOURCE_DIR].count,
        .threads = invocation->threads,
        .no_source = option_value(options, OPTION_NO_SOURCE),
        .on_source = note_source,
        .context = invocation,
    };
    return at_image_set_create(&invocation->search, &invocation->images);
}

struct at_error *invocation_init(struct invocation *invocation, struct options *options)
{
    *invocation =
        (struct invocation){.options = options, .output = &invocation->destination.output};
    option_values *inputs = &options->values[OPTION_INPUT];
    bool sided = options->values[OPTION_OLD].count || options->values[OPTION_NEW].count;
    if (option_value(options, OPTION_HOST))
        effects_ignore(&invocation->effects, options, OPTION_INPUT, "--host reads no capture");
    if (!inputs->count && options->command == COMMAND_DIFF && !sided)
        AT_TRY_ALLOC(at_vector_push(inputs, "perf.data.old"));
    if (inputs->count < (options->command == COMMAND_DIFF ? 2U : 1U) && !sided)
        AT_TRY_ALLOC(at_vector_push(inputs, "perf.data"));
    uint64_t threads = at_cpu_count();
    AT_TRY(option_number(options, OPTION_JOBS, 1, MOST_THREADS, &threads));
    invocation->threads = (unsigned)threads;
    AT_TRY(read_choices(invocation));
    AT_TRY(read_filters(invocation));
    AT_TRY(read_write_pointer(invocation));
    AT_TRY(read_config(invocation));
    AT_TRY(read_binaries(invocation));
    AT_TRY(destination_init(&invocation->destination, options));
    at_vector_for_each (file, &invocation->files)
        AT_TRY(destination_spare(&invocation->destination, file->path));
    return NULL;
}

struct at_error *invocation_finish(struct invocation *invocation)
{
    AT_TRY(AT_TAKE(invocation->source_error));
    AT_TRY(at_image_set_check(invocation->images));
    AT_TRY(destination_commit(&invocation->destination));
    bool writes_page = at_output_serves(invocation->output, AT_FOR_PAGES);
    effects_check(&invocation->effects, invocation->options, &invocation->search, writes_page);
    terminal_print_warnings(&invocation->effects.warnings);
    if (invocation->effects.has_read_source && writes_page)
        fputs("armtrace: the page holds source code; --no-source leaves it out\n", stderr);
    return NULL;
}

void invocation_deinit(struct invocation *invocation)
{
    at_error_destroy(invocation->source_error);
    effects_deinit(&invocation->effects);
    destination_deinit(&invocation->destination);
    at_image_set_destroy(invocation->images);
    at_vector_deinit(&invocation->files);
    at_names_deinit(&invocation->names);
    at_filter_deinit(&invocation->filter);
    at_config_destroy(invocation->config);
    at_arena_deinit(&invocation->arena);
}

static struct at_error *verify(struct invocation *invocation, struct at_session *session)
{
    struct at_verification result;
    struct at_error *error = at_session_verify(session, &result);
    AT_AUTO(at_warnings_deinit) struct at_warnings warnings = {0};
    if (!error && result.difference.size) {
        invocation->status = AT_MAX(invocation->status, EXIT_GATE);
        at_warn(&warnings, "engines-differ",
                "`armtrace info --engine opencsd` says if OpenCSD is known to misread this trace; "
                "if it is not, report the difference as a bug in armtrace",
                "%s: %s", session->capture->name, at_buffer_string(&result.difference));
        terminal_print_warnings(&warnings);
    } else if (!error) {
        fprintf(stderr,
                "armtrace: the engines agree on %" PRIu64
                " ranges; blocks that only OpenCSD could decode: %" PRIu64 "\n",
                result.agreed, result.handed_over);
    }
    at_buffer_deinit(&result.difference);
    return error;
}

/* Which binaries a capture leads to is known only once it has been decoded. */
static struct at_error *spare_binaries(const struct invocation *invocation,
                                       const struct at_session *session)
{
    if (!invocation->destination.replaces)
        return NULL;
    at_vector_for_each (binary, &session->binaries) {
        AT_TRY(destination_spare(&invocation->destination, binary->path));
        if (binary->image && binary->consulted)
            AT_TRY(destination_spare(&invocation->destination,
                                     at_image_status(binary->image)->found_path));
    }
    return NULL;
}

struct at_error *invocation_on_opened(struct invocation *invocation, const char *path,
                                      struct at_file *opened, session_fn *work, void *context)
{
    AT_AUTO(at_capture_destroyp) struct at_capture *capture = NULL;
    struct at_capture_options reading = {
        .type = invocation->input_type, .config = invocation->config, .opened = opened};
    if (invocation->filter.terms[AT_DIM_TRACE_ID].count == 1)
        reading.trace_id = (uint8_t)invocation->filter.terms[AT_DIM_TRACE_ID].items[0].window.start;
    if (option_value(invocation->options, OPTION_WRITE_POINTER))
        reading.write_pointer = &invocation->write_pointer;
    AT_TRY(at_capture_create(path, &reading, &capture));

    AT_AUTO(progress_deinit) struct progress progress;
    progress_init(&progress, capture->bytes,
                  !(invocation->writes_while_decoding && isatty(invocation->output->fd)));
    struct at_session_options options = {
        .threads = invocation->threads,
        .images = invocation->images,
        .search = &invocation->search,
        .filter = &invocation->filter,
        .engine = invocation->engine,
        .progress = {progress_advance, &progress},
    };
    AT_AUTO(at_session_destroyp) struct at_session *session = NULL;
    AT_TRY(at_session_create(capture, &options, &session));
    if (option_value(invocation->options, OPTION_VERIFY) &&
        at_session_gives(session, AT_GIVES_TWO_ENGINES))
        AT_TRY(verify(invocation, session));
    struct at_error *error = work(invocation, session, context);
    /* A mistyped name is a likely cause of an error that says that nothing was found. */
    at_names_search(&invocation->names, session);
    AT_TRY(error);
    AT_TRY(effects_observe(&invocation->effects, invocation->options, session));
    return spare_binaries(invocation, session);
}

struct at_error *invocation_on_capture(struct invocation *invocation, const char *path,
                                       session_fn *work, void *context)
{
    return invocation_on_opened(invocation, path, NULL, work, context);
}

struct listing {
    listing_fn *work;
    void *context;
    enum at_concern concern;
    struct at_health *health;
};

static struct at_error *list_and_check(struct invocation *invocation, struct at_session *session,
                                       void *context)
{
    const struct listing *listing = context;
    AT_AUTO(at_pass_account_deinit) struct at_pass_account account = {0};
    AT_TRY(listing->work(invocation, session, listing->context, &account));
    return at_health_add(listing->health, session, &account, listing->concern, false);
}

struct at_error *invocation_listing(struct invocation *invocation, enum at_concern concern,
                                    listing_fn *work, void *context)
{
    AT_AUTO(at_health_deinit) struct at_health health = {0};
    struct listing listing = {work, context, concern, &health};
    invocation->writes_while_decoding = true;
    AT_TRY(invocation_on_capture(invocation, option_value(invocation->options, OPTION_INPUT),
                                 list_and_check, &listing));
    invocation_report_health(invocation, &health);
    return NULL;
}

const char *invocation_check_names(struct invocation *invocation, struct at_warnings *warnings)
{
    const char *unknown = at_names_warn(&invocation->names, warnings);
    invocation->names.list.count = 0;
    return unknown;
}

void invocation_report_health(struct invocation *invocation, const struct at_health *health)
{
    AT_AUTO(at_warnings_deinit) struct at_warnings warnings = {0};
    at_warnings_append(&warnings, &health->warnings, NULL);
    invocation_check_names(invocation, &warnings);
    terminal_print_warnings(warnings.failed ? &health->warnings : &warnings);
    if (health->lossy && option_value(invocation->options, OPTION_STRICT))
        invocation->status = AT_MAX(invocation->status, EXIT_GATE);
}
