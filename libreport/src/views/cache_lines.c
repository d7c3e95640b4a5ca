/* Judging each cache line by its accesses, and telling the sides of those that are shared. */
#include "views/cache_lines.h"

enum {
    MOST_SIDES = 64,
    SIDES_BEFORE_CUT = 2 * MOST_SIDES,
};

static void cut_sides(struct at_line_counters *line, size_t count)
{
    while (line->sides.count > count)
        at_vector_deinit(&line->sides.items[--line->sides.count].cpus);
}

void at_shared_line_destroy(void *row)
{
    struct at_line_counters *line = &((struct at_shared_line *)row)->counters;
    cut_sides(line, 0);
    at_vector_deinit(&line->sides);
    at_vector_deinit(&line->offsets);
    free(row);
}
AT_DEFINE_AUTO(struct at_shared_line, at_shared_line_destroy)

static int64_t thread_of(const struct at_line_access *access)
{
    return at_thread_of(access->key.origin.tid, access->key.origin.cpu);
}

static int compare_lines(const struct at_line_access *a, const struct at_line_access *b)
{
    return AT_COMPARE(a->key.line.address, b->key.line.address)
               ?: AT_COMPARE(a->key.line.space, b->key.line.space);
}

/* By all but the line and the CPU. `origin` has the key columns. */
static int compare_origins(const struct at_line_access *a, const struct at_line_access *b,
                           const struct at_column *origin)
{
    int order = AT_COMPARE(thread_of(a), thread_of(b));
    order = order ?: AT_COMPARE(a->key.offset, b->key.offset);
    order = order ?: AT_COMPARE(a->key.width, b->key.width);
    order = order ?: at_columns_compare(origin, a, b);
    return order ?: AT_COMPARE(a->key.virtual_line, b->key.virtual_line);
}

static int compare_accesses(const void *left, const void *right, void *origin)
{
    const struct at_line_access *a = left, *b = right;
    int order = compare_lines(a, b) ?: compare_origins(a, b, origin);
    return order ?: AT_COMPARE(a->key.origin.cpu, b->key.origin.cpu);
}

int at_traffic_compare(const struct at_traffic *a, const struct at_traffic *b)
{
    return AT_COMPARE(b->weighted_latency, a->weighted_latency)
               ?: AT_COMPARE(b->load_weight + b->store_weight, a->load_weight + a->store_weight);
}

static int compare_sides(const void *left, const void *right, void *origin)
{
    const struct at_line_access *a = left, *b = right;
    return at_traffic_compare(&a->traffic, &b->traffic) ?: compare_origins(a, b, origin);
}

/* A bit for each byte of the line that it certainly touches. */
static uint64_t bytes_of(const struct at_line_access *access)
{
    uint64_t width = AT_MAX(access->key.width, 1U);
    uint64_t bits = width < AT_LINE_BYTES ? (1ULL << width) - 1 : UINT64_MAX;
    return bits << access->key.offset;
}

/* One thread on one CPU, with a bit for each byte. */
struct sharer {
    struct sharer_key {
        int64_t thread, cpu;
    } key;
    uint64_t accessed, written;
    bool is_involved; /* it disturbs another, or is disturbed */
};

/* What the sharers that disturb each other have in common. */
struct overlap {
    uint64_t common, contested; /* bytes that two touch, and that one of the two writes */
    bool any, apart;            /* there are such two, and two with nothing in common */
};

/* Only sharers that differ in both thread and CPU, and of which one writes, disturb each other. */
static struct overlap find_overlap(struct at_map *sharers)
{
    struct overlap overlap = {0};
    at_map_for_each (struct sharer, writer, sharers) {
        if (!writer->written)
            continue;
        at_map_for_each (struct sharer, other, sharers) {
            if (other->key.thread == writer->key.thread || other->key.cpu == writer->key.cpu)
                continue;
            writer->is_involved = true;
            other->is_involved = true;
            overlap.any = true;
            overlap.common |= writer->accessed & other->accessed;
            overlap.contested |= writer->written & other->accessed;
            overlap.apart |= !(writer->accessed & other->accessed);
        }
    }
    return overlap;
}

/* Leaves the line without a verdict if it is not shared. */
static void judge(struct at_line_counters *line, struct at_map *sharers,
                  const struct at_line_access *accesses, size_t count)
{
    struct overlap overlap = find_overlap(sharers);
    if (!overlap.any)
        return;
    line->widths_known = true;
    for (const struct at_line_access *access = accesses; access < accesses + count; access++) {
        struct sharer_key key = {thread_of(access), access->key.origin.cpu};
        const struct sharer *sharer = at_map_find(sharers, &key);
        if (!sharer->is_involved)
            continue;
        overlap.apart |= !(bytes_of(access) & overlap.common);
        line->widths_known &= access->key.width > 0;
    }
    if (!overlap.contested)
        line->verdict = "false";
    else
        line->verdict = overlap.apart ? "mixed" : "true";
}

static struct at_error *measure_line(struct at_line_counters *line,
                                     const struct at_line_access *accesses, size_t count)
{
    AT_AUTO(at_map_deinit) struct at_map sharers = AT_MAP_INIT(struct sharer_key, struct sharer);
    AT_AUTO(at_map_deinit) struct at_map cpus = AT_MAP_INIT(int64_t, int64_t);
    uint64_t offsets = 0;
    for (const struct at_line_access *access = accesses; access < accesses + count; access++) {
        struct sharer_key key = {thread_of(access), access->key.origin.cpu};
        struct sharer *sharer = at_map_get(&sharers, &key);
        AT_TRY_ALLOC(sharer && at_map_get(&cpus, &key.cpu));
        offsets |= 1ULL << access->key.offset;
        sharer->accessed |= bytes_of(access);
        sharer->written |= access->writes ? bytes_of(access) : 0;
        if (access == accesses || thread_of(access - 1) != key.thread)
            line->threads++;
        at_traffic_add(&line->traffic, &access->traffic);
    }
    line->cpus = cpus.count;
    judge(line, &sharers, accesses, count);
    for (; offsets && line->verdict; offsets &= offsets - 1)
        AT_TRY_ALLOC(at_vector_push(&line->offsets, __builtin_ctzll(offsets)));
    return NULL;
}

static void keep_costliest_sides(struct at_line_counters *line, struct at_column *origin)
{
    qsort_r(line->sides.items, line->sides.count, sizeof(struct at_line_side), compare_sides,
            origin);
    cut_sides(line, MOST_SIDES);
}

/* The accesses differ only in their CPU. */
static struct at_error *add_side(struct at_line_counters *line, struct at_column *origin,
                                 const struct at_line_access *accesses, size_t count)
{
    struct at_line_side side = {.access = {accesses->key, .field = accesses->field}};
    for (size_t i = 0; i < count; i++) {
        at_traffic_add(&side.access.traffic, &accesses[i].traffic);
        side.access.writes |= accesses[i].writes;
    }
    /* Cutting as the sides come spares sorting those that will not be kept. */
    bool was_cut = line->side_count >= SIDES_BEFORE_CUT;
    line->side_count++;
    if (was_cut && compare_sides(&side, &line->sides.items[MOST_SIDES - 1], origin) > 0)
        return NULL;

    AT_TRY_ALLOC(at_vector_push(&line->sides, side));
    __auto_type cpus = &at_vector_last(&line->sides)->cpus;
    for (size_t i = 0; i < count; i++) {
        if (!cpus->count || *at_vector_last(cpus) != accesses[i].key.origin.cpu)
            AT_TRY_ALLOC(at_vector_push(cpus, accesses[i].key.origin.cpu));
    }
    if (line->sides.count == SIDES_BEFORE_CUT)
        keep_costliest_sides(line, origin);
    return NULL;
}

static struct at_error *add_sides(struct at_line_counters *line, struct at_column *origin,
                                  const struct at_line_access *accesses, size_t count)
{
    for (size_t start = 0, end = 0; start < count; start = end) {
        end++;
        while (end < count && !compare_origins(&accesses[start], &accesses[end], origin))
            end++;
        AT_TRY(add_side(line, origin, accesses + start, end - start));
    }
    keep_costliest_sides(line, origin);
    return NULL;
}

struct at_error *at_sharing_add_lines(struct at_stats *stats, const char *capture,
                                      struct at_line_access *accesses, size_t count)
{
    struct at_sharing *sharing = stats->own;
    struct at_columns origin = {0};
    unsigned thread = AT_DIM(PID) | AT_DIM(TID) | AT_DIM(COMM) | AT_DIM(EL);
    at_keys_add_columns(&origin, at_keys_of(AT_BY_INSTRUCTION | thread), 0);
    at_keys_add_columns(&origin, at_keys_of(AT_DIM(DATA) | at_dimensions[AT_DIM_DATA].with), 0);
    if (count)
        qsort_r(accesses, count, sizeof(*accesses), compare_accesses, origin.items);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && !compare_lines(&accesses[start], &accesses[end]))
            end++;
        AT_AUTO(at_shared_line_destroyp)
        struct at_shared_line *row = calloc(1, sizeof(*row));
        AT_TRY_ALLOC(row);
        struct at_line_counters *line = &row->counters;
        line->capture = capture;
        line->id = accesses[start].key.line;
        line->capture_number = stats->captures.count;
        AT_TRY(measure_line(line, accesses + start, end - start));
        if (!line->verdict)
            continue;
        AT_TRY(add_sides(line, origin.items, accesses + start, end - start));
        row->key = line->sides.items->access.key.origin;
        AT_TRY_ALLOC(sharing->lines.type.counters->merge(stats->totals, line));
        AT_TRY(at_rollup_offer(&sharing->lines, AT_TAKE(row)));
    }
    return NULL;
}
