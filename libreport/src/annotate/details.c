/* What only single samples tell: each load's latency, and where each indirect branch went. */
#include <inttypes.h>

#include "annotate/annotation.h"
#include "record/record.h"
#include "sample/stream.h"
#include "support/text.h"

enum {
    LISTED_TARGETS = 4
};

struct observation {
    struct observation_key {
        struct at_instruction *instruction;
        const struct at_site *target; /* NULL for a load */
    } key;
    uint64_t count;
    struct at_latencies latencies;
};

struct observer {
    const struct at_annotations *annotations;
    struct at_map *seen; /* one for each worker */
    unsigned workers;
    bool all_retired;
};

static struct at_instruction *instruction_of(const struct at_annotations *annotations,
                                             const struct at_site *site)
{
    at_vector_for_each (annotation, &annotations->list) {
        if (annotation->function == site->function)
            return at_annotation_find(annotation, site->address);
    }
    return NULL;
}

static struct at_error *observe(void *context, unsigned worker, const struct at_sample *sample)
{
    const struct observer *observer = context;
    const struct at_record *record = sample->record;
    struct observation_key key = {instruction_of(observer->annotations, sample->site), NULL};
    if (!key.instruction || (!observer->all_retired && !at_rec_saw(record, AT_EV_RETIRED)))
        return NULL;
    enum at_kind kind = sample->kind;
    bool is_load =
        at_rec_class(record) == AT_CLASS_MEMORY && !(at_rec_operation(record) & AT_OP_STORE);
    bool timed = is_load && at_rec_has(record, AT_REC_LATENCY);
    if (kind == AT_KIND_INDIRECT || (kind >= AT_KIND_INDIRECT_JUMP && kind <= AT_KIND_RETURN))
        key.target = timed ? NULL : sample->target_site;
    if (!timed && !key.target)
        return NULL;
    struct observation *entry = at_map_get(&observer->seen[worker], &key);
    AT_TRY_ALLOC(entry);
    entry->count++;
    const struct at_cpu_model *model = sample->stream->model;
    AT_TRY_ALLOC(!timed ||
                 at_latencies_add(&entry->latencies, (uint32_t)record->values[AT_REC_LATENCY],
                                  model ? model->counter_bits : 0));
    return NULL;
}

static struct at_error *nothing_to_flush(void *context, unsigned worker)
{
    (void)context, (void)worker;
    return NULL;
}

static int compare_observations(const void *left, const void *right)
{
    const struct observation_key *a = left, *b = right;
    return AT_COMPARE(a->instruction, b->instruction) ?: AT_COMPARE(a->target, b->target);
}

static struct at_error *add_target(const struct observation *seen, const struct observation *before)
{
    struct at_instruction *instruction = seen->key.instruction;
    const struct at_site *site = seen->key.target;
    if (!before || compare_observations(before, seen))
        AT_TRY_ALLOC(at_vector_push(&instruction->targets,
                                    (struct at_target){site->dso,
                                                       site->function ? site->function->name : NULL,
                                                       site->address, 0}));
    at_vector_last(&instruction->targets)->count += seen->count;
    return NULL;
}

/* `list` is sorted, so what several workers saw of one target lies together. */
static struct at_error *summarise(const struct observation *list, size_t count)
{
    for (const struct observation *seen = list; seen < list + count; seen++) {
        if (seen->key.target)
            AT_TRY(add_target(seen, seen > list ? seen - 1 : NULL));
        else
            AT_TRY_ALLOC(at_latencies_merge(&seen->key.instruction->latencies, &seen->latencies));
    }
    return NULL;
}

static int compare_targets(const void *left, const void *right)
{
    const struct at_target *a = left, *b = right;
    return AT_COMPARE(b->count, a->count) ?: at_compare_strings(a->dso, b->dso) ?: AT_COMPARE(a->address, b->address);
}

static struct at_error *word_targets(struct at_arena *arena, struct at_instruction *instruction)
{
    at_vector_sort(&instruction->targets, compare_targets);
    uint64_t total = 0;
    at_vector_for_each (target, &instruction->targets)
        total += target->count;
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    for (size_t i = 0; i < AT_MIN(instruction->targets.count, LISTED_TARGETS); i++) {
        const struct at_target *target = &instruction->targets.items[i];
        at_buffer_printf(&text, "%s%s%s0x%" PRIx64 " %s", i ? ", " : "", target->symbol ?: "",
                         target->symbol ? " at " : "", target->address,
                         at_format_percent((double)target->count / (double)total).text);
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
        at_map_for_each (struct observation, seen, &observer->seen[i])
            at_latencies_deinit(&seen->latencies);
        at_map_deinit(&observer->seen[i]);
    }
    free(observer->seen);
}

struct at_error *at_annotations_add_details(struct at_annotations *annotations,
                                            struct at_session *session)
{
    unsigned workers = session->options.threads;
    AT_AUTO(observer_deinit)
    struct observer observer = {annotations, calloc(workers, sizeof(struct at_map)), workers,
                                at_session_gives(session, AT_GIVES_PATH)};
    AT_TRY_ALLOC(observer.seen);
    for (unsigned i = 0; i < workers; i++)
        observer.seen[i] = AT_MAP_INIT(struct observation_key, struct observation);
    struct at_stream_request request = {.detail = AT_DETAIL_FUNCTION, .target_sites = true};
    AT_TRY(at_session_stream(session, &request,
                             &(struct at_sample_sink){observe, nothing_to_flush, &observer, NULL},
                             NULL));

    AT_AUTO(at_vector_deinit) AT_VECTOR(struct observation) all = {0};
    for (unsigned i = 0; i < workers; i++) {
        at_map_for_each (const struct observation, seen, &observer.seen[i])
            AT_TRY_ALLOC(at_vector_push(&all, *seen));
    }
    at_vector_sort(&all, compare_observations);
    if (all.count)
        AT_TRY(summarise(all.items, all.count));
    at_vector_for_each (annotation, &annotations->list) {
        at_vector_for_each (instruction, &annotation->code)
            AT_TRY(word_targets(&annotations->arena, instruction));
    }
    return NULL;
}
