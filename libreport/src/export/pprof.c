/* A profile for pprof: the counts of each instruction, with the frames that were inlined there. */
#include "export/exporter.h"
#include "export/frame_names.h"
#include "export/protobuf.h"
#include "export/tar.h"
#include "report/escape.h"
#include "sample/profile.h"
#include "support/text.h"

/* The numbers of the fields in pprof's profile.proto, each named after its message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_DEFAULT_TYPE = 14,
    TYPE_NAME = 1,
    TYPE_UNIT = 2,
    SAMPLE_LOCATION = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,
    LABEL_KEY = 1,
    LABEL_TEXT = 2,
    MAPPING_ID = 1,
    MAPPING_START = 2,
    MAPPING_LIMIT = 3,
    MAPPING_OFFSET = 4,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_LINKAGE_NAME = 3,
    FUNCTION_FILE = 4,
    FUNCTION_LINE = 5,
};

enum {
    MOST_FRAMES = 256
};

struct sample_type {
    const char *name, *unit;
    enum at_operation_measure measure; /* for sampled operations */
};

/* Latency comes last, so that a capture without any can leave it out. */
static const struct sample_type sampled_types[] = {
    {"operations", "count", AT_OPERATIONS}, {"branches", "count", AT_BRANCHES},
    {"misses", "count", AT_BRANCH_MISSES},  {"l1_misses", "count", AT_L1_MISSES},
    {"llc_misses", "count", AT_LLC_MISSES}, {"tlb_misses", "count", AT_TLB_MISSES},
    {"latency", "cycles", AT_LATENCY},
};

static const struct sample_type traced_types[] = {
    {"instructions", .unit = "count"}, {"branches", .unit = "count"}, {"taken", .unit = "count"}};

struct sample {
    struct sample_key {
        uint64_t binary, offset;
        const char *comm; /* interned, or NULL */
    } key;
    uint64_t values[AT_COUNT(sampled_types)];
};

struct string {
    const char *text;
    uint64_t index;
};

struct mapping {
    uint64_t samples; /* of the first type */
    bool is_used;
};

struct encoder {
    struct at_exporter *exporter;
    struct at_buffer profile;
    struct at_buffer message, part; /* are being put together */
    struct at_buffer text;
    struct at_map samples, strings;
    struct at_frame_names *functions; /* the id of each is its index plus one */
    size_t type_count;
    uint64_t string_count;
    struct mapping *mappings; /* at the indices of the session's binaries */

    struct at_place place; /* of the last sample */
    bool has_place, is_selected;
    uint64_t locations; /* which is also the last one's id */
};

static void encoder_deinit(struct encoder *encoder)
{
    at_buffer_deinit(&encoder->profile);
    at_buffer_deinit(&encoder->message);
    at_buffer_deinit(&encoder->part);
    at_buffer_deinit(&encoder->text);
    at_map_deinit(&encoder->samples);
    at_map_deinit(&encoder->strings);
    at_frame_names_destroy(encoder->functions);
    free(encoder->mappings);
}

/*
 * The index of a string, which is written when its address is first seen, and so must not change.
 * NULL is the empty string. A lack of memory shows in the profile's buffer.
 */
static uint64_t index_of(struct encoder *encoder, const char *text)
{
    if (!text || !*text)
        return 0;
    struct string *string = at_map_get(&encoder->strings, &text);
    encoder->profile.failed |= !string;
    if (!string)
        return 0;
    if (!string->index) {
        string->index = ++encoder->string_count;
        at_escape_terminal(&encoder->text, text, strlen(text));
        at_protobuf_move(&encoder->profile, PROFILE_STRING, &encoder->text);
    }
    return string->index;
}

/* The same for a text that does not last. */
static uint64_t index_of_name(struct encoder *encoder, const char *name)
{
    const char *interned = at_strings_intern(&encoder->exporter->names, name, strlen(name));
    encoder->profile.failed |= !interned;
    return index_of(encoder, interned);
}

static void write_types(struct encoder *encoder, const struct sample_type *types, size_t count)
{
    encoder->type_count = count;
    /* The table of strings starts with the empty one. */
    at_protobuf_move(&encoder->profile, PROFILE_STRING, &encoder->text);
    for (const struct sample_type *type = types; type < types + count; type++) {
        at_protobuf_number(&encoder->message, TYPE_NAME, index_of(encoder, type->name));
        at_protobuf_number(&encoder->message, TYPE_UNIT, index_of(encoder, type->unit));
        at_protobuf_move(&encoder->profile, PROFILE_SAMPLE_TYPE, &encoder->message);
    }
    at_protobuf_number(&encoder->profile, PROFILE_DEFAULT_TYPE, index_of(encoder, types->name));
}

/* Only the outermost frame has a site. */
static struct at_error *add_line(struct encoder *encoder, const struct at_frame *frame,
                                 const struct at_site *site)
{
    size_t index;
    AT_TRY(at_frame_names_add(encoder->functions, frame, site, &index));
    at_protobuf_number(&encoder->part, LINE_FUNCTION, index + 1);
    at_protobuf_number(&encoder->part, LINE_NUMBER, frame->line);
    at_protobuf_move(&encoder->message, LOCATION_LINE, &encoder->part);
    return NULL;
}

/* The innermost frame comes first. The last has the name that `stats` gives the function. */
static struct at_error *add_lines(struct encoder *encoder, const struct at_site *site)
{
    struct at_frame frames[MOST_FRAMES];
    uint64_t address;
    size_t count = 0;
    if (site->image && at_image_address(site->image, encoder->place.offset, &address))
        count = at_image_frames(site->image, address, frames, MOST_FRAMES);
    if (!count)
        frames[count++] = (struct at_frame){.file = site->file, .line = site->line};
    struct at_frame *outermost = &frames[count - 1];
    if (site->function) {
        outermost->function = site->function->name;
        outermost->declaration.linkage_name = site->function->linkage_name;
    } else {
        struct at_label label;
        AT_TRY(at_exporter_label(encoder->exporter, encoder->place, &label));
        outermost->function = label.function;
    }
    for (size_t i = 0; i < count; i++)
        AT_TRY(add_line(encoder, &frames[i], i + 1 == count ? site : NULL));
    return NULL;
}

/* Makes a place the current one, and writes it if the filters keep it. */
static struct at_error *enter(struct encoder *encoder, struct at_place place)
{
    if (encoder->has_place && place.offset == encoder->place.offset &&
        place.binary == encoder->place.binary)
        return NULL;
    struct at_site site;
    AT_TRY(at_session_site(encoder->exporter->session, place, AT_DETAIL_LINE, &site));
    encoder->place = place;
    encoder->has_place = true;
    encoder->is_selected = at_filter_keeps_site(encoder->exporter->request->code, &site);
    if (!encoder->is_selected)
        return NULL;
    at_protobuf_number(&encoder->message, LOCATION_ID, ++encoder->locations);
    if (place.binary != AT_NO_BINARY) {
        encoder->mappings[place.binary].is_used = true;
        at_protobuf_number(&encoder->message, LOCATION_MAPPING, (uint64_t)place.binary + 1);
    }
    at_protobuf_number(&encoder->message, LOCATION_ADDRESS, site.address);
    AT_TRY(add_lines(encoder, &site));
    at_protobuf_move(&encoder->profile, PROFILE_LOCATION, &encoder->message);
    return NULL;
}

static struct at_error *write_sample(struct encoder *encoder, const struct sample *sample)
{
    struct at_place place = {sample->key.offset, (uint32_t)sample->key.binary};
    AT_TRY(enter(encoder, place));
    if (!encoder->is_selected)
        return NULL;
    if (place.binary != AT_NO_BINARY)
        encoder->mappings[place.binary].samples += sample->values[0];
    at_protobuf_number(&encoder->message, SAMPLE_LOCATION, encoder->locations);
    for (size_t i = 0; i < encoder->type_count; i++)
        at_protobuf_varint(&encoder->part, sample->values[i]);
    at_protobuf_move(&encoder->message, SAMPLE_VALUES, &encoder->part);
    if (sample->key.comm && *sample->key.comm) {
        at_protobuf_number(&encoder->part, LABEL_KEY, index_of(encoder, "comm"));
        at_protobuf_number(&encoder->part, LABEL_TEXT, index_of(encoder, sample->key.comm));
        at_protobuf_move(&encoder->message, SAMPLE_LABEL, &encoder->part);
    }
    at_protobuf_move(&encoder->profile, PROFILE_SAMPLE, &encoder->message);
    return NULL;
}

/* NULL without memory. */
static struct sample *find_sample(struct encoder *encoder, struct at_place place,
                                  const struct at_group *group)
{
    struct sample_key key = {place.binary, place.offset, NULL};
    if (group->who.comm) {
        key.comm = at_exporter_name(encoder->exporter, group->who.comm);
        if (!key.comm)
            return NULL;
    }
    return at_map_get(&encoder->samples, &key);
}

static struct at_error *add_sampled(struct encoder *encoder, const struct at_profile *profile)
{
    bool has_latency = false;
    at_vector_for_each (cell, &profile->operations) {
        const struct at_group *group = &profile->groups.items[cell->group];
        struct sample *sample = find_sample(encoder, cell->place, group);
        AT_TRY_ALLOC(sample);
        uint64_t multiple = at_spe_event_multiple(group->event);
        for (size_t i = 0; i < AT_COUNT(sampled_types); i++)
            sample->values[i] += multiple * cell->measures->of[sampled_types[i].measure];
        has_latency |= cell->measures->of[AT_LATENCY_SAMPLES] > 0;
    }
    write_types(encoder, sampled_types, AT_COUNT(sampled_types) - !has_latency);
    return NULL;
}

static struct at_error *add_traced(struct encoder *encoder, const struct at_profile *profile)
{
    at_vector_for_each (cell, &profile->cells) {
        if (!cell->counts.instructions && !cell->counts.branches)
            continue;
        struct sample *sample =
            find_sample(encoder, cell->place, &profile->groups.items[cell->group]);
        AT_TRY_ALLOC(sample);
        sample->values[0] += cell->counts.instructions;
        sample->values[1] += cell->counts.branches;
        sample->values[2] += cell->counts.taken;
    }
    write_types(encoder, traced_types, AT_COUNT(traced_types));
    return NULL;
}

static struct at_error *add_samples(struct encoder *encoder)
{
    struct at_exporter *exporter = encoder->exporter;
    bool is_sampled = at_session_gives(exporter->session, AT_GIVES_OPERATIONS);
    struct at_profile_request request = {
        .splits = AT_DIM(COMM), .each_instruction = true, .operations = is_sampled};
    AT_AUTO(at_profile_deinit) struct at_profile profile = {0};
    AT_TRY(at_profile_init(&profile, exporter->session, &request, exporter->account));
    return is_sampled ? add_sampled(encoder, &profile) : add_traced(encoder, &profile);
}

static int compare_samples(const void *left, const void *right)
{
    const struct sample_key *a = left, *b = right;
    int order = AT_COMPARE(a->binary, b->binary) ?: AT_COMPARE(a->offset, b->offset);
    return order ?: at_compare_strings(a->comm, b->comm);
}

/* Sorts the map's entries, so that the file does not depend on the threads. */
static struct at_error *write_samples(struct encoder *encoder)
{
    struct at_map *samples = &encoder->samples;
    encoder->exporter->saw_code = samples->count;
    if (samples->count)
        qsort(samples->entries, samples->count, sizeof(struct sample), compare_samples);
    at_map_for_each (const struct sample, sample, samples)
        AT_TRY(write_sample(encoder, sample));
    return NULL;
}

/* pprof strips the brackets from a name that equals its linkage name, and so merges functions. */
static bool would_be_simplified(const char *name, const char *linkage_name)
{
    return at_compare_strings(name, linkage_name) == 0 && strpbrk(name, "<(");
}

static struct at_error *write_functions(struct encoder *encoder)
{
    struct at_buffer *message = &encoder->message;
    AT_AUTO(at_buffer_deinit) struct at_buffer label = {0};
    for (size_t i = 0; i < at_frame_names_count(encoder->functions); i++) {
        label.size = 0;
        const struct at_frame_function *function =
            at_frame_names_get(encoder->functions, i, &label);
        const char *name = at_buffer_string(&label);
        at_protobuf_number(message, FUNCTION_ID, i + 1);
        at_protobuf_number(message, FUNCTION_NAME, index_of_name(encoder, name));
        if (!would_be_simplified(name, function->linkage_name))
            at_protobuf_number(message, FUNCTION_LINKAGE_NAME,
                               index_of(encoder, function->linkage_name));
        at_protobuf_number(message, FUNCTION_FILE, index_of(encoder, function->file));
        at_protobuf_number(message, FUNCTION_LINE, function->line);
        at_protobuf_move(&encoder->profile, PROFILE_FUNCTION, message);
    }
    return at_buffer_check(&label);
}

/* Addresses are the file's own, so each binary's code lies where the file says. */
static struct at_segment find_code(const struct at_binary *binary)
{
    const struct at_segment *segments = NULL;
    size_t count = binary->image ? at_image_segments(binary->image, &segments) : 0;
    struct at_segment code = {.memory_size = UINT64_MAX};
    bool is_found = false;
    for (size_t i = 0; i < count; i++) {
        if (!segments[i].executable)
            continue;
        code = is_found ? code : segments[i];
        code.memory_size = segments[i].address + segments[i].memory_size - code.address;
        is_found = true;
    }
    return code;
}

static void write_mapping(struct encoder *encoder, size_t index)
{
    const struct at_binary *binary = &encoder->exporter->session->binaries.items[index];
    struct at_segment code = find_code(binary);
    struct at_buffer *message = &encoder->message;
    at_protobuf_number(message, MAPPING_ID, index + 1);
    at_protobuf_number(message, MAPPING_START, code.address);
    at_protobuf_number(message, MAPPING_LIMIT, code.address + code.memory_size);
    at_protobuf_number(message, MAPPING_OFFSET, code.position);
    at_protobuf_number(message, MAPPING_FILE, index_of(encoder, binary->path));
    at_protobuf_number(message, MAPPING_BUILD_ID, index_of(encoder, binary->build_id));
    /* Otherwise pprof would take names from whatever file it finds at that path. */
    at_protobuf_number(message, MAPPING_HAS_FUNCTIONS, true);
    at_protobuf_move(&encoder->profile, PROFILE_MAPPING, message);
}

/* pprof takes the first for the main binary, so that is the busiest. */
static void write_mappings(struct encoder *encoder)
{
    const struct mapping *mappings = encoder->mappings;
    size_t count = encoder->exporter->session->binaries.count, busiest = 0;
    for (size_t i = 1; i < count; i++)
        busiest = mappings[i].samples > mappings[busiest].samples ? i : busiest;
    if (mappings[busiest].is_used)
        write_mapping(encoder, busiest);
    for (size_t i = 0; i < count; i++) {
        if (i != busiest && mappings[i].is_used)
            write_mapping(encoder, i);
    }
}

struct at_error *at_export_pprof(struct at_exporter *exporter)
{
    AT_AUTO(encoder_deinit)
    struct encoder encoder = {
        .exporter = exporter,
        .samples = AT_MAP_INIT(struct sample_key, struct sample),
        .strings = AT_MAP_INIT(const char *, struct string),
        .mappings = calloc(exporter->session->binaries.count + 1, sizeof(struct mapping)),
    };
    AT_TRY_ALLOC(encoder.mappings);
    AT_TRY(at_frame_names_create(&exporter->names, &encoder.functions));
    AT_TRY(add_samples(&encoder));
    AT_TRY(write_samples(&encoder));
    if (!encoder.locations)
        return at_exporter_empty(exporter, "nothing ran in the selected code");
    AT_TRY(write_functions(&encoder));
    write_mappings(&encoder);
    AT_TRY(at_buffer_check(&encoder.profile));
    struct at_span bytes = {(const uint8_t *)encoder.profile.data, encoder.profile.size};
    return at_write_gzip(exporter->output, bytes);
}
