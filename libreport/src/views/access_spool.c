#include "views/access_spool.h"

#include <errno.h>
#include <unistd.h>

#include "support/file.h"

enum {
    ACCESS_WORDS = sizeof(struct at_line_access) / sizeof(uint64_t),
    MOST_PACKED_WORDS = 1 + ACCESS_WORDS,
};

_Static_assert(ACCESS_WORDS <= 64, "one word has a bit for each word of an access");

/*
 * Most of an access is the same as in any other. So each is stored as a mask of the words that
 * differ from the first of its batch, followed by those words.
 */
struct at_spooled_batch {
    struct at_line_access model;
    uint64_t first_word;                      /* in the file */
    uint32_t starts[AT_SPOOL_PARTITIONS + 1]; /* of its partitions, in accesses */
    uint32_t word_starts[AT_SPOOL_PARTITIONS + 1];
};

void at_access_spool_deinit(struct at_access_spool *spool)
{
    if (spool->batches.count)
        close(spool->fd);
    at_vector_deinit(&spool->batches);
}

struct at_error *at_line_accesses_add(struct at_map *accesses, const struct at_line_access *access)
{
    struct at_line_access *entry = at_map_get(accesses, &access->key);
    AT_TRY_ALLOC(entry);
    if (!entry->field.site)
        entry->field = access->field;
    at_traffic_add(&entry->traffic, &access->traffic);
    entry->writes |= access->writes;
    return NULL;
}

static size_t partition_of(const struct at_line_access *access)
{
    return at_map_hash(&access->key.line) % AT_SPOOL_PARTITIONS;
}

/* Gives the indexes of the accesses in the order of their partitions. */
static void sort_by_partition(const struct at_map *accesses, struct at_spooled_batch *batch,
                              uint32_t *ret_order)
{
    uint32_t *starts = batch->starts;
    at_map_for_each (const struct at_line_access, access, accesses)
        starts[partition_of(access)]++;
    for (size_t i = 1; i <= AT_SPOOL_PARTITIONS; i++)
        starts[i] += starts[i - 1];
    /* Each now holds its partition's end, and counts down to its start. */
    for (uint32_t i = (uint32_t)accesses->count; i-- > 0;)
        ret_order[--starts[partition_of(at_map_at(accesses, i))]] = i;
}

/* Returns how many words it took. It may write to all of MOST_PACKED_WORDS. */
static size_t pack(const struct at_line_access *access, const struct at_line_access *model,
                   uint64_t *words)
{
    uint64_t mask = 0;
    size_t count = 1;
    for (size_t i = 0; i < ACCESS_WORDS; i++) {
        uint64_t word = at_load64((const char *)access + i * sizeof(word));
        bool differs = word != at_load64((const char *)model + i * sizeof(word));
        words[count] = word;
        count += differs;
        mask |= (uint64_t)differs << i;
    }
    words[0] = mask;
    return count;
}

static size_t unpack(const uint64_t *words, const struct at_line_access *model,
                     struct at_line_access *ret)
{
    memcpy(ret, model, sizeof(*ret));
    size_t count = 1;
    for (uint64_t mask = words[0]; mask; mask &= mask - 1) {
        size_t offset = (size_t)__builtin_ctzll(mask) * sizeof(*words);
        memcpy((char *)ret + offset, &words[count++], sizeof(*words));
    }
    return count;
}

typedef AT_VECTOR(uint64_t) word_vector;

static struct at_error *pack_batch(const struct at_map *accesses, struct at_spooled_batch *batch,
                                   word_vector *words)
{
    AT_AUTO_FREE uint32_t *order = calloc(accesses->count, sizeof(*order));
    AT_TRY_ALLOC(order);
    sort_by_partition(accesses, batch, order);
    memcpy(&batch->model, accesses->entries, sizeof(batch->model));
    for (size_t partition = 0; partition < AT_SPOOL_PARTITIONS; partition++) {
        for (size_t i = batch->starts[partition]; i < batch->starts[partition + 1]; i++) {
            AT_TRY_ALLOC(at_vector_reserve(words, words->count + MOST_PACKED_WORDS));
            const struct at_line_access *access = at_map_at(accesses, order[i]);
            words->count += pack(access, &batch->model, &words->items[words->count]);
        }
        batch->word_starts[partition + 1] = (uint32_t)words->count;
    }
    return NULL;
}

static struct at_error *append(struct at_access_spool *spool, struct at_spooled_batch *batch,
                               const word_vector *words)
{
    AT_TRY_ALLOC(at_vector_reserve(&spool->batches, spool->batches.count + 1));
    if (!spool->batches.count)
        AT_TRY(at_spool_open(&spool->fd));
    batch->first_word = spool->words;
    spool->batches.items[spool->batches.count++] = *batch;
    spool->words += words->count;
    return at_spool_write(spool->fd, words->items, words->count * sizeof(*words->items));
}

struct at_error *at_access_spool_write(struct at_access_spool *spool, struct at_map *accesses)
{
    if (!accesses->count)
        return NULL;
    struct at_spooled_batch batch = {0};
    AT_AUTO(at_vector_deinit) word_vector words = {0};
    AT_TRY(pack_batch(accesses, &batch, &words));
    at_map_clear(accesses);
    pthread_mutex_lock(&spool->lock);
    struct at_error *error = append(spool, &batch, &words);
    pthread_mutex_unlock(&spool->lock);
    return error;
}

static size_t partition_size(const struct at_access_spool *spool, size_t partition)
{
    size_t size = 0;
    at_vector_for_each (batch, &spool->batches)
        size += batch->starts[partition + 1] - batch->starts[partition];
    return size;
}

/* Adds one batch's partitions from `start` up to `end`. */
static struct at_error *read_partitions(const struct at_access_spool *spool,
                                        const struct at_spooled_batch *batch, size_t start,
                                        size_t end, struct at_map *accesses)
{
    size_t count = batch->word_starts[end] - batch->word_starts[start];
    if (!count)
        return NULL;
    size_t size = count * sizeof(uint64_t);
    AT_AUTO_FREE uint64_t *words = malloc(size);
    AT_TRY_ALLOC(words);
    uint64_t position = (batch->first_word + batch->word_starts[start]) * sizeof(uint64_t);
    ssize_t got = pread(spool->fd, words, size, (off_t)position);
    if (got != (ssize_t)size)
        return at_error_from_errno(got < 0 ? errno : EIO, "a temporary file cannot be read");
    for (size_t done = 0; done < count;) {
        struct at_line_access access;
        done += unpack(&words[done], &batch->model, &access);
        AT_TRY(at_line_accesses_add(accesses, &access));
    }
    return NULL;
}

struct at_error *at_access_spool_read(const struct at_access_spool *spool, size_t *next,
                                      size_t most, struct at_map *accesses)
{
    size_t start = *next, end = start + 1, size = partition_size(spool, start);
    while (end < AT_SPOOL_PARTITIONS && size + partition_size(spool, end) <= most)
        size += partition_size(spool, end++);
    *next = end;
    at_vector_for_each (batch, &spool->batches)
        AT_TRY(read_partitions(spool, batch, start, end, accesses));
    return NULL;
}
