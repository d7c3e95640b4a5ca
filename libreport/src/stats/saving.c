#include "stats/saving.h"

#include "stats/identities.h"
#include "stats/saved_weights.h"

/* Only code with many samples says anything about how much work was done. */
enum {
    LEAST_REFERENCE_SAMPLES = 20,
    MOST_REFERENCE_PLACES = 4000,
};

/* The samples of one branch or instruction, over any further keys such as the CPU. */
struct place {
    struct at_key key;
    uint64_t samples;
};

struct saver {
    struct at_stats *stats;
    AT_VECTOR(const struct at_stats_row *) unlisted; /* folded, or left out by --symbol */
    struct at_map places;                            /* of those */
    struct at_columns run_columns;
    char *run_counters; /* of the row that is being written */
};

static void saver_deinit(struct saver *saver)
{
    at_vector_deinit(&saver->unlisted);
    at_map_deinit(&saver->places);
    free(saver->run_counters);
}

static struct at_value get_interval(const struct at_cell_ref *cell)
{
    return at_nonzero(((const struct at_sampling *)cell->item)->interval);
}

/* The view's counts, without the rates that follow from them. */
static void add_count_columns(struct at_columns *list, const struct at_stats *stats, size_t offset,
                              unsigned traits)
{
    const struct at_view *view = stats->request.view;
    struct at_binding binding = {offset, stats,
                                 .traits = traits | at_basis_traits(stats->totals->basis)};
    struct at_columns counts = {0};
    for (const char *const *name = view->saved_counts; *name; name++)
        at_columns_add(&counts, *at_columns_find(view->columns, *name));
    at_columns_add(&counts,
                   (struct at_column){"biased", AT_MEMBER(BOOL, struct at_sampling, biased)});
    at_columns_add(&counts, (struct at_column){"sampling_interval", .get = get_interval});
    at_columns_bind(list, counts.items, binding);
    at_saved_weights_add_columns(list, stats, offset);
}

/* Each run's share of the folded rows is in its cell with the unknown key. */
static struct at_value get_runs(const struct at_cell_ref *cell)
{
    const struct saver *saver = cell->column->context;
    const struct at_stats *stats = saver->stats;
    size_t size = stats->request.view->counters.size;
    for (size_t i = 0; i < stats->runs.count; i++) {
        const struct at_stats_run *run = &stats->runs.items[i];
        const struct at_stats_row *part =
            at_map_find(&run->cells, (const struct at_key *)cell->row);
        struct at_sampling *counters = memset(saver->run_counters + i * size, 0, size);
        if (part)
            memcpy(counters, &part->counters, size);
        else
            *counters = *run->totals;
    }
    return at_list(saver->run_counters, stats->runs.count);
}

static struct at_value get_linkage_name(const struct at_cell_ref *cell)
{
    const struct at_key *key = cell->row;
    struct at_build *build =
        key->symbol ? at_builds_find((void *)cell->column->context, key) : NULL;
    struct at_image *image = build ? build->image : NULL;
    const struct at_symbol *function = image ? at_image_function(image, key->address) : NULL;
    bool differs = function && strcmp(function->linkage_name, key->symbol) != 0;
    return at_text(differs ? function->linkage_name : NULL);
}

static void add_row_columns(struct at_columns *list, struct saver *saver)
{
    struct at_stats *stats = saver->stats;
    at_columns_add(list, (struct at_column){"linkage_name", .get = get_linkage_name,
                                            .context = &stats->builds});
    if (stats->runs.count)
        at_columns_add(list, (struct at_column){"runs", .get = get_runs, .context = saver,
                                                .members = saver->run_columns.items,
                                                .stride = stats->request.view->counters.size});
}

static struct at_error *fold_in_runs(struct at_stats *stats, const struct at_key *key)
{
    at_vector_for_each (run, &stats->runs) {
        struct at_stats_row *rest = at_map_get(&run->cells, &AT_UNKNOWN_KEY);
        AT_TRY_ALLOC(rest);
        at_sampling_add(&rest->counters, run->totals);
        const struct at_stats_row *part = at_map_find(&run->cells, key);
        AT_TRY_ALLOC(!part ||
                     stats->request.view->counters.merge(&rest->counters, &part->counters));
    }
    return NULL;
}

static struct at_error *find_unlisted(struct saver *saver, const struct at_rollup *rows)
{
    struct at_stats *stats = saver->stats;
    at_map_for_each_sized (struct at_stats_row, cell, &stats->reference)
        AT_TRY_ALLOC(at_vector_push(&saver->unlisted, cell));
    if (!rows->folded)
        return NULL;
    AT_AUTO_FREE bool *listed = calloc(stats->cells.count, sizeof(bool));
    AT_TRY_ALLOC(listed);
    at_vector_for_each (row, &rows->rows)
        listed[at_map_index(&stats->cells, *row)] = true;
    at_stats_for_each (cell, stats) {
        if (listed[at_map_index(&stats->cells, cell)])
            continue;
        AT_TRY_ALLOC(at_vector_push(&saver->unlisted, cell));
        AT_TRY(fold_in_runs(stats, &cell->key));
    }
    return NULL;
}

/* NULL without memory. */
static struct place *place_of(struct saver *saver, const struct at_stats_row *cell)
{
    struct at_key key = cell->key;
    at_key_project(&key, saver->stats->request.view->finest_keys);
    return at_map_get(&saver->places, &key);
}

/* The fewest samples that a place needs, so that not too many places have them. */
static uint64_t least_samples(const struct at_map *places)
{
    for (uint64_t least = LEAST_REFERENCE_SAMPLES;; least += least / 8) {
        size_t count = 0;
        at_map_for_each (const struct place, place, places)
            count += place->samples >= least;
        if (count <= MOST_REFERENCE_PLACES)
            return least;
    }
}

static struct at_error *offer_reference(struct saver *saver, struct at_rollup *rollup)
{
    at_vector_for_each (cell, &saver->unlisted) {
        struct place *place = place_of(saver, *cell);
        AT_TRY_ALLOC(place);
        place->samples += rollup->type.counters->samples(&(*cell)->counters);
    }
    uint64_t least = least_samples(&saver->places);
    at_vector_for_each (cell, &saver->unlisted) {
        if (place_of(saver, *cell)->samples >= least)
            AT_TRY(at_rollup_offer(rollup, *cell));
    }
    return at_rollup_finish(rollup);
}

static struct at_error *write_reference(struct saver *saver, struct at_writer *writer)
{
    struct at_stats *stats = saver->stats;
    struct at_columns keys = {0};
    AT_AUTO(at_rollup_deinit) struct at_rollup rollup = {0};
    at_keys_add_columns(&keys, stats->request.keys, 0);
    struct at_columns columns = keys;
    add_count_columns(&columns, stats, offsetof(struct at_stats_row, counters), 0);
    at_identities_add_columns(&columns, stats);
    add_row_columns(&columns, saver);
    struct at_row_type type = {sizeof(struct at_key), &AT_UNKNOWN_KEY,
                               &stats->request.view->counters, NULL};
    AT_TRY(at_rollup_init(&rollup, type, keys.items, (struct at_selection){0}));
    AT_TRY(offer_reference(saver, &rollup));
    at_write(writer, &(struct at_section){AT_SHAPE_TABLE, "reference", .columns = columns.items,
                                          AT_ROLLUP_ROWS(&rollup)});
    return NULL;
}

static struct at_value get_run_totals(const struct at_cell_ref *cell)
{
    return at_object(((const struct at_stats_run *)cell->row)->totals);
}

static void write_runs(const struct at_stats *stats, struct at_writer *writer)
{
    struct at_columns totals = {0};
    add_count_columns(&totals, stats, 0, AT_IS_TOTAL | AT_HAS_ALL_CODE);
    const struct at_column *columns =
        AT_COLUMNS({"capture", AT_MEMBER(TEXT, struct at_stats_run, name)},
                   {"totals", .get = get_run_totals, .members = totals.items},
                   {"cpu_models", AT_MEMBER(TEXT, struct at_stats_run, models)},
                   {"filters", AT_MEMBER(TEXT, struct at_stats_run, filters)},
                   {"cut_off", AT_MEMBER(BOOL, struct at_stats_run, cut_off)},
                   {"lost_share", AT_MEMBER(REAL, struct at_stats_run, lost_share)});
    at_write(writer, &(struct at_section){AT_SHAPE_TABLE, "runs", .columns = columns,
                                          AT_ROWS(&stats->runs)});
}

static void write_filter(const struct at_stats *stats, struct at_writer *writer)
{
    const struct at_column *columns =
        AT_COLUMNS({"option", AT_MEMBER(TEXT, struct at_stats_term, option)},
                   {"value", AT_MEMBER(TEXT, struct at_stats_term, value)});
    at_write(writer, &(struct at_section){AT_SHAPE_TABLE, "filter", .columns = columns,
                                          AT_ROWS(&stats->terms)});
}

struct at_error *at_saving_write(struct at_stats *stats, struct at_stats_table *rows,
                                 struct at_writer *writer)
{
    AT_AUTO(saver_deinit)
    struct saver saver = {stats, .places = AT_MAP_INIT(struct at_key, struct place)};
    saver.run_counters = calloc(stats->runs.count + 1, stats->request.view->counters.size);
    AT_TRY_ALLOC(saver.run_counters);
    add_count_columns(&saver.run_columns, stats, 0, 0);
    AT_TRY(find_unlisted(&saver, &rows->rollup));
    write_filter(stats, writer);
    at_saved_weights_write(stats, writer);
    if (stats->runs.count)
        write_runs(stats, writer);
    at_saved_weights_add_columns(&rows->columns, stats, offsetof(struct at_stats_row, counters));
    add_row_columns(&rows->columns, &saver);
    at_write(writer, &(struct at_section){AT_SHAPE_TABLE, "rows", .columns = rows->columns.items,
                                          AT_ROLLUP_ROWS(&rows->rollup)});
    return write_reference(&saver, writer);
}
