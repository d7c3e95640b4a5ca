/* A capture's hardware and code as YAML, so that its bare buffers can be read in the same way. */
#include "capture/topology.h"
#include "info/totals.h"
#include "report/escape.h"
#include "report/info.h"

enum {
    /* Of one history. Far more than any capture needs whose code has one address. */
    MOST_QUERIES = 1 << 24,
};

/* Where the traced processes had a module. */
struct spot {
    bool seen, ambiguous;
    uint64_t bias; /* added to the file's own addresses */
    struct at_window addresses;
};

struct survey {
    const struct at_session *session;
    const struct at_pass_account *account;
    struct spot *spots; /* one for each module */
    size_t modules, queries;
};

static bool matters(const struct survey *survey, uint32_t module)
{
    struct at_binary_account seen = survey->account->binaries.items[module];
    return survey->session->binaries.items[module].image && (seen.samples || seen.dead_ends);
}

/* False if the mapping holds none of the file's code. */
static bool find_bias(struct at_image *image, const struct at_mapping *mapping, uint64_t *ret)
{
    struct at_window offsets = {mapping->addresses.start - mapping->bias,
                                mapping->addresses.end - mapping->bias};
    const struct at_segment *segments;
    for (size_t i = 0, count = at_image_segments(image, &segments); i < count; i++) {
        const struct at_segment *segment = &segments[i];
        *ret = mapping->bias + segment->offset - segment->address;
        if (segment->executable && segment->offset < offsets.end &&
            segment->offset + segment->size > offsets.start)
            return true;
    }
    return false;
}

static void note_mapping(struct survey *survey, const struct at_mapping *mapping)
{
    const struct at_binary *binary = &survey->session->binaries.items[mapping->module];
    struct spot *spot = &survey->spots[mapping->module];
    uint64_t bias = 0;
    /* A file that is missing still has a claim to its addresses. */
    if (!matters(survey, mapping->module) ||
        (at_image_status(binary->image)->state == AT_IMAGE_FOUND &&
         !find_bias(binary->image, mapping, &bias)))
        return;
    if (!spot->seen)
        *spot = (struct spot){true, false, bias, mapping->addresses};
    spot->ambiguous |= bias != spot->bias;
    spot->addresses.start = AT_MIN(spot->addresses.start, mapping->addresses.start);
    spot->addresses.end = AT_MAX(spot->addresses.end, mapping->addresses.end);
}

/* Visits all addresses of a process, and again whenever any of them changed. */
static void survey_process(struct survey *survey, int32_t pid)
{
    const struct at_history *history = survey->session->capture->history;
    for (uint64_t time = 0, next; time < AT_TIME_UNKNOWN; time = next) {
        next = AT_TIME_UNKNOWN;
        for (uint64_t address = 0; address < UINT64_MAX && ++survey->queries < MOST_QUERIES;) {
            struct at_mapping mapping = at_history_mapping(history, pid, address, time);
            if (mapping.module != AT_NO_MODULE)
                note_mapping(survey, &mapping);
            next = AT_MIN(next, mapping.times.end);
            address = mapping.addresses.end;
        }
    }
}

static bool is_contested(const struct survey *survey, const struct spot *spot)
{
    for (const struct spot *other = survey->spots; other < survey->spots + survey->modules;
         other++) {
        struct at_window both = at_window_intersect(spot->addresses, other->addresses);
        if (other != spot && other->seen && both.start < both.end)
            return true;
    }
    return false;
}

/* NULL if one `elf` entry can stand for the module. */
static const char *reason_to_omit(const struct survey *survey, uint32_t module)
{
    const struct at_image_status *status =
        at_image_status(survey->session->binaries.items[module].image);
    enum at_module_type type = at_history_module(survey->session->capture->history, module)->type;
    const struct spot *spot = &survey->spots[module];
    if (status->state != AT_IMAGE_FOUND || !status->found_path)
        return "its file was not found";
    if (type != AT_MODULE_FILE && type != AT_MODULE_VDSO)
        return "it is the kernel's code, or generated code";
    if (strstr(status->found_path, "!/"))
        return "it lies inside a zip file";
    if (!spot->seen || survey->queries >= MOST_QUERIES)
        return "its address is not known";
    if (spot->ambiguous)
        return "it was loaded at several addresses";
    return is_contested(survey, spot) ? "other code ran at its addresses too" : NULL;
}

static void append_omission(struct at_buffer *out, const char *path, const char *reason)
{
    at_buffer_text(out, "# Left out: ");
    /* YAML refuses some characters even in a comment, and ends a line at others. */
    for (; *path; path++)
        at_buffer_char(out, *path >= ' ' && *path <= '~' ? *path : '?');
    at_buffer_printf(out, ", as %s.\n", reason);
}

static struct at_error *append_coresight(struct at_buffer *out, const struct at_session *session,
                                         const struct at_info_totals *totals)
{
    size_t modules = at_history_module_count(session->capture->history);
    AT_AUTO_FREE struct spot *spots = calloc(modules + 1, sizeof(*spots));
    AT_TRY_ALLOC(spots);
    struct survey survey = {session, &totals->account, spots, modules, 0};
    at_vector_for_each (process, &totals->processes) {
        if (process->samples)
            survey_process(&survey, (int32_t)process->pid);
    }

    AT_AUTO(at_vector_deinit) AT_VECTOR(struct at_config_elf) files = {0};
    const struct at_image_search *search = session->options.search;
    for (size_t i = 0; i < search->file_count; i++) {
        const struct at_image_file *file = &search->files[i];
        /* Without an address, a file may be a mere stand-in for a module. */
        AT_TRY_ALLOC(
            (!file->placed && modules) ||
            at_vector_push(&files, (struct at_config_elf){file->path, file->placed, file->bias}));
    }
    for (uint32_t i = 0; i < modules; i++) {
        const struct at_binary *binary = &session->binaries.items[i];
        if (!matters(&survey, i))
            continue;
        const char *reason = reason_to_omit(&survey, i);
        const char *path = at_image_status(binary->image)->found_path;
        if (reason)
            append_omission(out, binary->path, reason);
        else
            AT_TRY_ALLOC(at_vector_push(&files, (struct at_config_elf){path, true, spots[i].bias}));
    }
    at_capture_append_topology(out, session->capture, files.items, files.count);
    return NULL;
}

/* A bare SPE buffer does not say which CPU wrote it, so only one model for all can help. */
static void append_spe(struct at_buffer *out, const struct at_capture *capture)
{
    const struct at_cpu_model *model = NULL;
    bool mixed = false;
    at_vector_for_each (stream, &capture->streams) {
        mixed |= stream != capture->streams.items && stream->model != model;
        model = stream->model;
    }
    at_capture_append_topology(out, capture, NULL, 0);
    if (mixed || !model) {
        at_buffer_printf(
            out, "\n# %s; name the model that wrote a buffer with `cpu_model` or --cpu-model.\n",
            mixed ? "The CPUs' models differ" : "The CPU's model is unknown");
        return;
    }
    at_buffer_text(out, "\ncpu_model: ");
    at_escape_json(out, model->name, strlen(model->name));
    at_buffer_char(out, '\n');
}

struct at_error *at_info_append_config(struct at_buffer *out, struct at_session *session,
                                       struct at_health *health)
{
    if (session->capture->trace == AT_TRACE_SPE) {
        append_spe(out, session->capture);
        return NULL;
    }
    AT_AUTO(at_info_totals_deinit) struct at_info_totals totals = {0};
    AT_TRY(at_info_totals_init(&totals, session, health));
    return append_coresight(out, session, &totals);
}
