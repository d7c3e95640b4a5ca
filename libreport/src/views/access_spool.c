#include "views/access_spool.h"

#include <errno.h>
#include <unistd.h>

#include "support/file.h"

enum {
    BUFFERED = 256 /* accesses in one read or write */
};

struct at_spooled_batch {
    uint64_t first;                           /* among the file's accesses */
    uint32_t starts[AT_SPOOL_PARTITIONS + 1]; /* of its partitions, from there */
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

static struct at_error *append(struct at_access_spool *spool, struct at_spooled_batch *batch,
                               const struct at_map *accesses, const uint32_t *order)
{
    AT_AUTO_FREE struct at_line_access *buffer = malloc(BUFFERED * sizeof(*buffer));
    AT_TRY_ALLOC(buffer && at_vector_reserve(&spool->batches, spool->batches.count + 1));
    if (!spool->batches.count)
        AT_TRY(at_spool_open(&spool->fd));
    batch->first = spool->count;
    spool->batches.items[spool->batches.count++] = *batch;
    spool->count += accesses->count;
    for (size_t done = 0; done < accesses->count; done += BUFFERED) {
        size_t count = AT_MIN(accesses->count - done, (size_t)BUFFERED);
        for (size_t i = 0; i < count; i++)
            memcpy(&buffer[i], at_map_at(accesses, order[done + i]), sizeof(*buffer));
        AT_TRY(at_spool_write(spool->fd, buffer, count * sizeof(*buffer)));
    }
    return NULL;
}

struct at_error *at_access_spool_write(struct at_access_spool *spool, struct at_map *accesses)
{
    AT_AUTO_FREE uint32_t *order = calloc(accesses->count + 1, sizeof(*order));
    AT_TRY_ALLOC(order);
    struct at_spooled_batch batch = {0};
    sort_by_partition(accesses, &batch, order);
    pthread_mutex_lock(&spool->lock);
    struct at_error *error = append(spool, &batch, accesses, order);
    pthread_mutex_unlock(&spool->lock);
    at_map_deinit(accesses);
    return error;
}

static size_t partition_size(const struct at_access_spool *spool, size_t partition)
{
    size_t size = 0;
    at_vector_for_each (batch, &spool->batches)
        size += batch->starts[partition + 1] - batch->starts[partition];
    return size;
}

static struct at_error *read_run(const struct at_access_spool *spool, uint64_t first, uint64_t end,
                                 struct at_map *accesses)
{
    AT_AUTO_FREE struct at_line_access *buffer = malloc(BUFFERED * sizeof(*buffer));
    AT_TRY_ALLOC(buffer);
    for (; first < end; first += BUFFERED) {
        size_t count = AT_MIN(end - first, (size_t)BUFFERED), size = count * sizeof(*buffer);
        ssize_t got = pread(spool->fd, buffer, size, (off_t)(first * sizeof(*buffer)));
        if (got != (ssize_t)size)
            return at_error_from_errno(got < 0 ? errno : EIO, "a temporary file cannot be read");
        for (size_t i = 0; i < count; i++)
            AT_TRY(at_line_accesses_add(accesses, &buffer[i]));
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
    at_vector_for_each (batch, &spool->batches) {
        AT_TRY(read_run(spool, batch->first + batch->starts[start],
                        batch->first + batch->starts[end], accesses));
    }
    return NULL;
}
