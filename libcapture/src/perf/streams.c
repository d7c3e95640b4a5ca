/* Sorting buffers, and the kernel's reports of them, into one stream for each CPU or thread. */
#include "perf/reader.h"

struct owner {
    int32_t cpu, tid; /* only one is known */
};

struct owner_entry {
    struct owner owner;
    int32_t tid; /* the recorded thread, even of a CPU's stream */
    uint32_t stream;
};

static struct owner owner_of(int32_t cpu, int32_t tid)
{
    return (struct owner){cpu, cpu == AT_NONE ? tid : AT_NONE};
}

static struct at_error *add_owner(struct at_map *owners, int32_t cpu, int32_t tid)
{
    struct owner owner = owner_of(cpu, tid);
    struct owner_entry *entry = at_map_get(owners, &owner);
    AT_TRY_ALLOC(entry);
    entry->tid = tid;
    if (owners->count > AT_MOST_STREAMS)
        return at_error_create("trace of more than %d CPUs and threads, which is the limit",
                               AT_MOST_STREAMS);
    return NULL;
}

/* A report names both its CPU and its thread, and the buffers show which of them counts. */
static const struct owner_entry *find_reporter(const struct at_map *owners,
                                               const struct at_perf_aux *aux)
{
    const struct owner choices[] = {{aux->trailer.cpu, AT_NONE},
                                    {AT_NONE, aux->trailer.task.tid},
                                    {AT_NONE, aux->trailer.task.pid},
                                    {AT_NONE, AT_NONE}};
    const struct owner_entry *entry = NULL;
    for (size_t i = 0; !entry && i < AT_COUNT(choices); i++)
        entry = at_map_find(owners, &choices[i]);
    return entry;
}

static int compare_streams(const void *left, const void *right)
{
    const struct at_stream *a = left, *b = right;
    return a->cpu != b->cpu ? AT_COMPARE(a->cpu, b->cpu) : AT_COMPARE(a->tid, b->tid);
}

static struct at_error *find_streams(struct at_perf_reader *reader, struct at_map *owners)
{
    struct at_capture *capture = reader->capture;
    at_vector_for_each (buffer, &reader->buffers)
        AT_TRY(add_owner(owners, buffer->cpu, buffer->tid));
    /* A CPU whose trace was all lost still has a loss to report. */
    at_vector_for_each (aux, &reader->reports) {
        int32_t cpu = aux->trailer.cpu, tid = AT_MAX(aux->trailer.task.tid, AT_NONE);
        if (!find_reporter(owners, aux))
            AT_TRY(add_owner(owners, cpu, cpu == AT_NONE ? tid : AT_NONE));
    }
    at_map_for_each (const struct owner_entry, entry, owners)
        AT_TRY_ALLOC(at_vector_push(
            &capture->streams, (struct at_stream){.cpu = entry->owner.cpu, .tid = entry->tid}));
    at_vector_sort(&capture->streams, compare_streams);
    at_vector_for_each (stream, &capture->streams) {
        struct owner owner = owner_of(stream->cpu, stream->tid);
        ((struct owner_entry *)at_map_find(owners, &owner))->stream =
            (uint32_t)(stream - capture->streams.items);
    }
    return NULL;
}

static void count_report(struct at_capture *capture, const struct at_perf_aux *aux)
{
    struct at_loss *loss = &capture->streams.items[aux->stream].loss;
    loss->reports++;
    loss->truncated += (aux->flags & PERF_AUX_FLAG_TRUNCATED) != 0;
    /* TRBE stops when its buffer wraps, and some kernels call that a collision. */
    bool collision = aux->flags & PERF_AUX_FLAG_COLLISION;
    bool raw = aux->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW;
    bool partial = aux->flags & PERF_AUX_FLAG_PARTIAL;
    loss->partial += partial || (collision && raw);
    loss->collided += collision && !raw;
    /* A snapshot is meant to keep only the latest trace. */
    if (aux->flags & PERF_AUX_FLAG_OVERWRITE)
        capture->recording.snapshot_mode = true;
    else
        loss->missing_bytes += AT_MIN(aux->size, INT64_MAX - loss->missing_bytes);
}

static int compare_reports(const void *left, const void *right)
{
    const struct at_perf_aux *a = left, *b = right;
    if (a->stream != b->stream)
        return AT_COMPARE(a->stream, b->stream);
    return a->offset != b->offset ? AT_COMPARE(a->offset, b->offset) : AT_COMPARE(a->size, b->size);
}

struct at_error *at_perf_make_streams(struct at_perf_reader *reader)
{
    struct at_capture *capture = reader->capture;
    AT_AUTO(at_map_deinit) struct at_map owners = AT_MAP_INIT(struct owner, struct owner_entry);
    AT_TRY(find_streams(reader, &owners));
    at_vector_for_each (aux, &reader->reports) {
        aux->stream = find_reporter(&owners, aux)->stream;
        count_report(capture, aux);
    }
    at_vector_sort(&reader->reports, compare_reports);
    at_vector_for_each (buffer, &reader->buffers) {
        struct owner owner = owner_of(buffer->cpu, buffer->tid);
        const struct owner_entry *entry = at_map_find(&owners, &owner);
        struct at_payload payload = {buffer->bytes, entry->stream, buffer->offset};
        AT_TRY_ALLOC(at_vector_push(&capture->payloads, payload));
        capture->bytes += buffer->bytes.size;
        uint64_t *missing = &capture->streams.items[entry->stream].loss.missing_bytes;
        *missing -=
            capture->recording.snapshot_mode ? *missing : AT_MIN(*missing, buffer->bytes.size);
    }
    return NULL;
}
