#include "stats/saved_weights.h"

#include <jansson.h>

#include "stats/saved.h"

/* A saved weight has ten digits. */
static const double rounding = 1e-9;

/* It is above the squared weights of any capture, and far from overflowing when it is squared. */
static const double largest_weight = 1e40;

static bool is_weighted(const struct at_sampling *sampling)
{
    return sampling->intervals == AT_INTERVALS_UNEQUAL;
}

static struct at_value get_longest(const struct at_cell_ref *cell)
{
    const struct at_sampling *sampling = cell->item;
    return at_count_if(is_weighted(sampling), sampling->longest);
}

static struct at_value get_weights(const struct at_cell_ref *cell)
{
    return at_object(is_weighted(cell->item) ? cell->item : NULL);
}

static const struct at_column longest_column = {"longest_interval", .get = get_longest};

void at_saved_weights_add_columns(struct at_columns *list, const struct at_stats *stats,
                                  size_t offset)
{
    if (!is_weighted(stats->totals))
        return;
    const struct at_column weights = {"weights", .get = get_weights,
                                      .members = stats->request.view->saved_weights};
    at_columns_bind(list, AT_COLUMNS(longest_column, weights),
                    (struct at_binding){.offset = offset});
}

void at_saved_weights_write(const struct at_stats *stats, struct at_writer *writer)
{
    if (is_weighted(stats->totals))
        at_write_row(writer, AT_SHAPE_RECORD, NULL, AT_COLUMNS(longest_column), stats->totals);
}

void at_saved_intervals_read(const json_t *object, struct at_sampling *sampling)
{
    uint64_t longest = at_saved_count(object, longest_column.name, 0);
    if (!longest)
        return;
    sampling->intervals = AT_INTERVALS_UNEQUAL;
    sampling->interval = 0;
    sampling->longest = longest;
}

static bool can_weigh(uint64_t samples, double weight, const struct at_sampling *sampling)
{
    double most = (double)samples * (double)sampling->longest;
    return weight >= (double)samples && weight <= most * (1 + rounding);
}

static bool is_possible(const struct at_view *view, const void *counters)
{
    for (const struct at_metric *metric = view->metrics; metric->word; metric++) {
        struct at_trials counts = metric->count(counters);
        struct at_weights weights = metric->weigh(counters);
        if (weights.events > weights.trials ||
            !can_weigh(counts.events, weights.events, counters) ||
            !can_weigh(counts.trials, weights.trials, counters))
            return false;
    }
    return can_weigh(view->counters.samples(counters), view->weigh(counters), counters);
}

struct at_error *at_saved_weights_read(const struct at_view *view, const json_t *row,
                                       void *counters)
{
    at_saved_intervals_read(row, counters);
    if (!is_weighted(counters))
        return NULL;
    at_columns_for_each (column, view->saved_weights) {
        const json_t *value = json_object_get(json_object_get(row, "weights"), column->name);
        double weight = json_number_value(value);
        if (!json_is_number(value) || weight < 0 || weight > largest_weight)
            return at_error_create("'%s' in 'weights' is missing or impossible", column->name);
        memcpy((char *)counters + column->offset, &weight, sizeof(weight));
    }
    return is_possible(view, counters) ? NULL
                                       : at_error_create("'weights' does not fit the counts");
}
