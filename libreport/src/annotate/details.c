/* What only single samples tell: each operation's latency, and where each indirect branch went. */
#include <inttypes.h>

#include "annotate/annotation.h"
#include "report/numbers.h"
#include "sample/stream.h"
#include "support/text.h"

enum {
    LISTED_TARGETS = 4
};

struct observation {
    struct observation_key {
        struct at_instruction *instruction;
        const struct at_site *target; /* NULL for the latencies */
        const struct at_spe_event *event;
    } key;
    uint64_t count;
    struct at_latencies latencies, load_latencies;
};

struct observer {
    const struct at_session *session;
    const struct at_annotations *annotations;
    struct at_map *seen; /* one for each worker */
    unsigned workers;
    bool all_retired;
};

static struct at_instruction *instruction_of(const struct observer *observer,
                                             const struct at_sample *sample)
{
    const struct at_site *site = sample->site;
    if (sample->place.binary == AT_NO_BINARY)
        return NULL;
    const struct at_binary *binary = &observer->session->binaries.items[sample->place.binary];
    at_vector_for_each (annotation, &observer->annotations->list) {
        if (annotation->function ? annotation->function == site->function
                                 : at_annotation_is_of(annotation, binary) &&
                                       at_window_holds(annotation->addresses, site->address))
            return at_annotation_find(annotation, site->address);
    }
    return NULL;
}

static struct at_error *observe_latency(struct at_map *seen, const struct observation_key *key,
                                        const struct at_sample *sample)
{
    const struct at_record *record = sample->record;
    struct observation *entry = at_map_get(seen, key);
    AT_TRY_ALLOC(entry && at_latencies_add(&entry->latencies, record, sample->stream->model));
    if (at_rec_class(record) == AT_CLASS_MEMORY && !(at_rec_operation(record) & AT_OP_STORE))
        AT_TRY_ALLOC(at_latencies_add(&entry->load_latencies, record, sample->stream->model));
    return NULL;
}

static struct at_error *observe(void *context, unsigned worker, const struct at_sample *sample)
{
    const struct observer *observer = context;
    const struct at_record *record = sample->record;
    struct observation_key key = {instruction_of(observer, sample), .event = sample->stream->spe};
    if (!key.instruction || (!observer->all_retired && !at_rec_saw(record, AT_EV_RETIRED)))
        return NULL;
    if (at_rec_has(record, AT_REC_LATENCY))
        AT_TRY(observe_latency(&observer->seen[worker], &key, sample));
    enum at_kind kind = sample->kind;
    if (kind == AT_KIND_INDIRECT || (kind >= AT_KIND_INDIRECT_JUMP && kind <= AT_KIND_RETURN))
        key.target = sample->target_site;
    if (!key.target)
        return NULL;
    struct observation *entry = at_map_get(&observer->seen[worker], &key);
    AT_TRY_ALLOC(entry);
    entry->count++;
    return NULL;
}

static struct at_error *nothing_to_flush(void *context, unsigned worker)
{
    (void)context, (void)worker;
    return NULL;
}

/* Where a target is in its instruction's list, since several workers may have seen it. */
struct position {
    struct observation_key key;
    size_t index;
};

static struct at_error *add_observation(struct observation *seen, struct at_map *positions)
{
    struct at_instruction *instruction = seen->key.instruction;
    const struct at_site *site = seen->key.target;
    struct at_sampling sampling = at_sampling_of(seen->key.event, false);
    double weight = at_sampling_weight(&sampling);
    if (!site) {
        bool is_doubtful = instruction->counters.sampling.intervals == AT_INTERVALS_DOUBTFUL;
        seen->latencies.is_doubtful = seen->load_latencies.is_doubtful = is_doubtful;
        at_latencies_weigh(&seen->latencies, weight);
        at_latencies_weigh(&seen->load_latencies, weight);
        AT_TRY_ALLOC(at_latencies_merge(&instruction->all_latencies, &seen->latencies));
        AT_TRY_ALLOC(at_latencies_merge(&instruction->latencies, &seen->load_latencies));
        return NULL;
    }
    struct observation_key key = {instruction, site, NULL};
    struct position *position = at_map_find(positions, &key);
    if (!position) {
        struct at_target target = {site->dso, site->function ? site->function->name : NULL,
                                   .address = site->address};
        AT_TRY_ALLOC((position = at_map_add(positions, &key)) &&
                     at_vector_push(&instruction->targets, target));
        position->index = instruction->targets.count - 1;
    }
    instruction->targets.items[position->index].count += seen->count;
    instruction->targets.items[position->index].weight += weight * (double)seen->count;
    return NULL;
}

static int compare_targets(const void *left, const void *right)
{
    const struct at_target *a = left, *b = right;
    return AT_COMPARE(b->weight, a->weight) ?: at_compare_strings(a->dso, b->dso) ?: AT_COMPARE(a->address, b->address);
}

static struct at_error *describe_targets(struct at_arena *arena, struct at_instruction *instruction)
{
    at_vector_sort(&instruction->targets, compare_targets);
    double total = 0;
    at_vector_for_each (target, &instruction->targets)
        total += target->weight;
    at_vector_for_each (target, &instruction->targets)
        target->share = at_sampling_share(&instruction->counters.sampling, target->weight, total);
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    for (size_t i = 0; i < AT_MIN(instruction->targets.count, LISTED_TARGETS); i++) {
        const struct at_target *target = &instruction->targets.items[i];
        at_buffer_printf(&text, "%s%s%s0x%" PRIx64 " %s", i ? ", " : "", target->symbol ?: "",
                         target->symbol ? " at " : "", target->address,
                         at_format_percent(target->share).text);
    }
    if (instruction->targets.count > LISTED_TARGETS)
        at_buffer_printf(&text, " and %zu more", instruction->targets.count - LISTED_TARGETS);
    AT_TRY(at_buffer_check(&text));
    instruction->targets_text = text.size ? at_arena_string(arena, text.data, text.size) : NULL;
    return text.size && !instruction->targets_text ? at_error_no_memory() : NULL;
}

static void observer_deinit(struct observer *observer)
{
    for (unsigned i = 0; observer->seen && i < observer->workers; i++) {
        at_map_for_each (struct observation, seen, &observer->seen[i]) {
            at_latencies_deinit(&seen->latencies);
            at_latencies_deinit(&seen->load_latencies);
        }
        at_map_deinit(&observer->seen[i]);
    }
    free(observer->seen);
}

/* The offsets between which all the listed code lies, in whichever binaries. */
static struct at_window span_of(const struct at_annotations *annotations)
{
    struct at_window span = {UINT64_MAX, 0};
    at_vector_for_each (annotation, &annotations->list) {
        at_vector_for_each (instruction, &annotation->code) {
            struct at_image *image = annotation->binary.image;
            uint64_t offset;
            if (!image || !at_image_offset(image, instruction->key.address, &offset))
                offset = instruction->key.address;
            span.start = AT_MIN(span.start, offset);
            span.end = AT_MAX(span.end, offset + 1);
        }
    }
    return span.end ? span : (struct at_window){0};
}

struct at_error *at_annotations_add_details(struct at_annotations *annotations,
                                            struct at_session *session)
{
    unsigned workers = session->options.threads;
    AT_AUTO(observer_deinit)
    struct observer observer = {session, annotations, calloc(workers, sizeof(struct at_map)),
                                workers, at_session_gives(session, AT_GIVES_PATH)};
    AT_TRY_ALLOC(observer.seen);
    for (unsigned i = 0; i < workers; i++)
        observer.seen[i] = AT_MAP_INIT(struct observation_key, struct observation);
    struct at_stream_request request = {
        .detail = AT_DETAIL_FUNCTION, .target_sites = true, .wanted_offsets = span_of(annotations)};
    AT_TRY(at_session_stream(session, &request,
                             &(struct at_sample_sink){observe, nothing_to_flush, &observer, NULL},
                             NULL));

    AT_AUTO(at_map_deinit)
    struct at_map positions = AT_MAP_INIT(struct observation_key, struct position);
    for (unsigned i = 0; i < workers; i++) {
        at_map_for_each (struct observation, seen, &observer.seen[i])
            AT_TRY(add_observation(seen, &positions));
    }
    at_vector_for_each (annotation, &annotations->list) {
        at_vector_for_each (instruction, &annotation->code)
            AT_TRY(describe_targets(&annotations->arena, instruction));
    }
    return NULL;
}
