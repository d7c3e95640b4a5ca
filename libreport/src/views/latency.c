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

static bool add_bin(struct at_latencies *latencies, struct at_latency_bin bin)
{
    size_t low = 0, count = latencies->bins.count;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (rank(&latencies->bins.items[middle]) < rank(&bin))
            low = middle + 1;
        else
            high = middle;
    }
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

bool at_latencies_add(struct at_latencies *latencies, const struct at_record *record,
                      const struct at_cpu_model *model)
{
    uint32_t cycles = (uint32_t)record->values[AT_REC_LATENCY];
    bool saturated = at_latency_is_saturated(model, cycles);
    latencies->count++;
    latencies->saturated += saturated;
    latencies->total += cycles;
    if (!saturated && cycles >> EXACT_BITS)
        cycles &= UINT32_MAX << (32 - __builtin_clz(cycles) - KEPT_BITS);
    return add_bin(latencies, (struct at_latency_bin){cycles, saturated, 1});
}

void at_latencies_weigh(struct at_latencies *latencies, double weight)
{
    latencies->weight = weight * (double)latencies->count;
    latencies->weighted_total = weight * (double)latencies->total;
    at_vector_for_each (bin, &latencies->bins)
        bin->weight *= weight;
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
