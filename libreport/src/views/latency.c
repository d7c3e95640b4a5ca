#include "views/latency.h"

enum {
    EXACT_BITS = 12,
    KEPT_BITS = 8, /* of a longer latency */
};

void at_latencies_deinit(struct at_latencies *latencies)
{
    at_vector_deinit(&latencies->bins);
}

static uint64_t rank(const struct at_latency_bin *bin)
{
    return (uint64_t)bin->cycles << 1 | bin->saturated;
}

/* How many bins come before this one. Latencies come in no order, so the search has no branch. */
static size_t count_below(const struct at_latencies *latencies, const struct at_latency_bin *bin)
{
    const struct at_latency_bin *bins = latencies->bins.items;
    size_t low = 0, count = latencies->bins.count;
    if (!count)
        return 0;
    for (; count > 1; count -= count / 2) {
        size_t middle = low + count / 2;
        low = rank(&bins[middle]) < rank(bin) ? middle : low;
    }
    return low + (rank(&bins[low]) < rank(bin));
}

static bool add_bin(struct at_latencies *latencies, struct at_latency_bin bin)
{
    size_t low = count_below(latencies, &bin), count = latencies->bins.count;
    if (low < count && rank(&latencies->bins.items[low]) == rank(&bin)) {
        latencies->bins.items[low].weight += bin.weight;
        return true;
    }
    if (!at_vector_push(&latencies->bins, bin))
        return false;
    struct at_latency_bin *place = &latencies->bins.items[low];
    memmove(place + 1, place, (count - low) * sizeof(bin));
    *place = bin;
    return true;
}

static struct at_latency_bin bin_of(uint32_t cycles, bool saturated, uint32_t count)
{
    if (!saturated && cycles >> EXACT_BITS)
        cycles &= UINT32_MAX << (32 - __builtin_clz(cycles) - KEPT_BITS);
    return (struct at_latency_bin){cycles, saturated, count};
}

bool at_latencies_add(struct at_latencies *latencies, const struct at_record *record,
                      const struct at_cpu_model *model)
{
    uint32_t cycles = (uint32_t)record->values[AT_REC_LATENCY];
    bool saturated = at_latency_is_saturated(model, cycles);
    latencies->count++;
    latencies->saturated += saturated;
    latencies->total += cycles;
    return add_bin(latencies, bin_of(cycles, saturated, 1));
}

bool at_latencies_set(struct at_latencies *latencies, const struct at_latency_run *runs,
                      size_t count)
{
    *latencies = (struct at_latencies){.bins = latencies->bins};
    latencies->bins.count = 0;
    if (!at_vector_reserve(&latencies->bins, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct at_latency_run *run = &runs[i];
        latencies->count += run->count;
        latencies->saturated += run->saturated ? run->count : 0;
        latencies->total += (uint64_t)run->cycles * run->count;
        /* A bin comes after all the others, unless it was rounded or its run was split. */
        struct at_latency_bin bin = bin_of(run->cycles, run->saturated, run->count);
        if (!latencies->bins.count || rank(at_vector_last(&latencies->bins)) < rank(&bin))
            latencies->bins.items[latencies->bins.count++] = bin;
        else if (!add_bin(latencies, bin))
            return false;
    }
    return true;
}

void at_latencies_weigh(struct at_latencies *latencies, double weight)
{
    latencies->weight = weight * (double)latencies->count;
    latencies->weighted_total = weight * (double)latencies->total;
    at_vector_for_each (bin, &latencies->bins)
        bin->weight *= weight;
}

static bool copy_bins(struct at_latencies *to, const struct at_latencies *from)
{
    if (!at_vector_reserve(&to->bins, from->bins.count))
        return false;
    at_vector_for_each (bin, &from->bins)
        to->bins.items[to->bins.count++] = *bin;
    return true;
}

bool at_latencies_merge(struct at_latencies *sum, const struct at_latencies *part)
{
    sum->count += part->count;
    sum->saturated += part->saturated;
    sum->total += part->total;
    sum->weight += part->weight;
    sum->weighted_total += part->weighted_total;
    sum->is_doubtful |= part->is_doubtful;
    sum->sums_only |= part->sums_only;
    if (!sum->bins.count)
        return copy_bins(sum, part);
    at_vector_for_each (bin, &part->bins) {
        if (!add_bin(sum, *bin))
            return false;
    }
    return true;
}

struct at_percentile at_latencies_percentile(const struct at_latencies *latencies, unsigned percent)
{
    if (latencies->sums_only || latencies->is_doubtful)
        return (struct at_percentile){0};
    double seen = 0;
    bool saturated = false;
    at_vector_for_each (bin, &latencies->bins) {
        seen += bin->weight;
        /* A saturated sample below it may really belong above it. */
        saturated |= bin->saturated;
        if (seen * 100 >= latencies->weight * percent)
            return (struct at_percentile){bin->cycles, true, saturated};
    }
    return (struct at_percentile){0};
}

struct at_value at_get_percentile(const struct at_cell_ref *cell)
{
    struct at_percentile value = at_latencies_percentile(cell->item, cell->column->argument);
    return at_count_if(value.known, value.cycles);
}

struct at_value at_get_percentile_is_bound(const struct at_cell_ref *cell)
{
    struct at_percentile value = at_latencies_percentile(cell->item, cell->column->argument);
    return at_number_if(value.known, AT_TYPE_BOOL, value.at_least);
}

struct at_value at_get_total_latency(const struct at_cell_ref *cell)
{
    const struct at_latencies *latencies = cell->item;
    return at_count_if(latencies->count, latencies->total);
}

struct at_value at_get_latency_weight(const struct at_cell_ref *cell)
{
    const struct at_latencies *latencies = cell->item;
    return latencies->count ? at_real(latencies->weighted_total) : AT_UNKNOWN;
}

struct at_value at_get_mean_latency(const struct at_cell_ref *cell)
{
    const struct at_latencies *latencies = cell->item;
    return latencies->is_doubtful ? AT_UNKNOWN
                                  : at_real(latencies->weighted_total / latencies->weight);
}
