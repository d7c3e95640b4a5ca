/* Reading back what `stats --by branch --format json` wrote. */
#include "stats/binaries.h"
#include "stats/document.h"
#include "support/text.h"

static const uint64_t largest_count = 1ULL << 53; /* as in any reader of JSON */

struct loader {
    struct at_stats *stats;
    const struct at_filter *filter;
    struct at_counts totals;
    bool has_schema, has_totals;
    uint64_t folded;
};

bool at_stats_is_saved(struct at_span bytes)
{
    /* Past any byte-order mark, the zero halves of UTF-16, and white space, it opens with {". */
    const char *wanted = "{\"";
    for (size_t i = 0; i < bytes.size && i < 256 && *wanted; i++) {
        if (bytes.data[i] == (uint8_t)*wanted)
            wanted++;
        else if (!memchr("\xef\xbb\xbf\xfe\xff \t\r\n", bytes.data[i], 10))
            return false;
    }
    return !*wanted;
}

static struct at_error *read_text(struct at_stats *stats, const struct at_row *row,
                                  const char *name, const char **ret)
{
    struct at_value value = at_row_find(row, name);
    *ret = NULL;
    if (value.type == AT_TYPE_UNKNOWN)
        return NULL;
    if (value.type != AT_TYPE_TEXT)
        return at_error_create("'%s' is not a string", name);
    *ret = at_strings_intern(&stats->strings, value.text, strlen(value.text));
    return *ret ? NULL : at_error_no_memory();
}

static uint64_t count_or(const struct at_row *row, const char *name, uint64_t otherwise)
{
    struct at_value value = at_row_find(row, name);
    return value.type == AT_TYPE_COUNT || value.type == AT_TYPE_BOOL ? value.number : otherwise;
}

static struct at_error *read_measure(const struct at_row *row, struct at_measure *ret)
{
    uint64_t sampled = count_or(row, "misses", UINT64_MAX);
    uint64_t modelled = count_or(row, "modelled_misses", UINT64_MAX);
    *ret = (struct at_measure){
        .counts.branches = count_or(row, "branches", UINT64_MAX),
        .counts.misses = sampled != UINT64_MAX    ? sampled
                         : modelled != UINT64_MAX ? modelled
                                                  : 0,
        .counts.taken = count_or(row, "taken", UINT64_MAX),
        .sampling_interval = count_or(row, "sampling_interval", 0),
        .basis = sampled != UINT64_MAX    ? AT_BASIS_SAMPLED
                 : modelled != UINT64_MAX ? AT_BASIS_MODELLED
                                          : AT_BASIS_TRACED,
        .biased = count_or(row, "biased", 0),
        .used = true,
    };
    const struct at_counts *counts = &ret->counts;
    if (counts->branches > largest_count ||
        AT_MAX(counts->misses, counts->taken) > counts->branches)
        return at_error_create("'branches', 'misses' and 'taken' are missing or impossible");
    return NULL;
}

static bool has_member(const struct at_row *row, const char *name)
{
    size_t i = 0;
    while (i < row->count && strcmp(row->names[i], name) != 0)
        i++;
    return i < row->count;
}

static struct at_error *read_key(struct at_stats *stats, const struct at_row *row,
                                 struct at_key *key)
{
    for (size_t i = 0; i < stats->keys.count; i++) {
        if (!has_member(row, at_column_name(stats->keys.columns[i])))
            return at_error_create("the rows have no '%s'", at_column_name(stats->keys.columns[i]));
    }
    const char *address, *kind;
    *key = AT_UNKNOWN_KEY;
    AT_TRY(read_text(stats, row, "dso", &key->dso));
    AT_TRY(read_text(stats, row, "build_id", &key->build_id));
    AT_TRY(read_text(stats, row, "symbol", &key->symbol));
    AT_TRY(read_text(stats, row, "file", &key->file));
    AT_TRY(read_text(stats, row, "comm", &key->comm));
    AT_TRY(read_text(stats, row, "address", &address));
    AT_TRY(read_text(stats, row, "kind", &kind));
    if (!address || !at_parse_u64(address, &key->address))
        return at_error_create("a row has no address");
    for (enum at_kind i = AT_KIND_NONE + 1; kind && i < AT_KIND_COUNT; i++)
        key->kind = strcmp(kind, at_kind_name(i)) == 0 ? i : key->kind;
    key->line = (uint32_t)count_or(row, "line", 0);
    key->time = count_or(row, "time", AT_TIME_UNKNOWN);
    key->cpu = (int32_t)count_or(row, "cpu", UINT64_MAX);
    key->pid = (int32_t)count_or(row, "pid", UINT64_MAX);
    key->tid = (int32_t)count_or(row, "tid", UINT64_MAX);
    key->el = (int32_t)count_or(row, "el", UINT64_MAX);
    return NULL;
}

static struct at_error *check_filters(const struct at_filter *filter, const struct at_row *row)
{
    static const char *const columns[AT_DIMENSIONS] = {
        [AT_DIM_CPU] = "cpu",       [AT_DIM_PID] = "pid",   [AT_DIM_TID] = "tid",
        [AT_DIM_EL] = "el",         [AT_DIM_COMM] = "comm", [AT_DIM_DSO] = "dso",
        [AT_DIM_SYMBOL] = "symbol",
    };
    for (enum at_dimension field = 0; field < AT_DIMENSIONS; field++) {
        if (at_filter_has(filter, field) && !(columns[field] && has_member(row, columns[field])))
            return at_error_with_hint(
                at_error_create("the rows lack what a filter tests"),
                "give the filter to `stats` on each side, and compare the two reports");
    }
    return NULL;
}

static struct at_error *add_row(struct at_stats *stats, const struct at_row *row, struct at_key key,
                                const struct at_measure *measure)
{
    key = at_keys_project(&key, &stats->keys);
    struct at_stats_row *cell = at_map_get(&stats->cells, &key);
    AT_TRY_ALLOC(cell);
    at_measure_add(&cell->measure, measure);
    AT_TRY(at_stats_add_binary(stats, &key, NULL));
    struct at_value text = at_row_find(row, "identity");
    struct at_identity identity = {.function = key.symbol ? at_function_hash(key.symbol) : 0,
                                   .offset = key.address,
                                   .naming = key.symbol ? AT_NAMES_SOME : AT_NAMES_NONE};
    if (text.type == AT_TYPE_TEXT && !at_identity_parse(text.text, &identity))
        return at_error_create("'identity' is damaged, or from a newer armtrace");
    return at_stats_save_identity(stats, &key, &identity);
}

static struct at_error *read_row(struct loader *loader, const struct at_row *row)
{
    struct at_stats *stats = loader->stats;
    struct at_measure measure;
    AT_TRY(read_measure(row, &measure));
    AT_TRY(check_filters(loader->filter, row));
    struct at_key key = AT_UNKNOWN_KEY;
    uint64_t folded = count_or(row, "folded", 0);
    loader->folded += folded;
    if (!folded)
        AT_TRY(read_key(stats, row, &key));
    if (!at_filter_keeps_key(loader->filter, &key))
        return NULL;
    at_measure_add(&stats->totals, &measure);
    if (stats->totals.counts.branches > largest_count)
        return at_error_create("the counts are impossibly large");
    return folded ? NULL : add_row(stats, row, key, &measure);
}

static struct at_error *read_totals(struct loader *loader, const struct at_row *row)
{
    struct at_measure measure;
    AT_TRY(read_measure(row, &measure));
    struct at_counts *counts = &loader->totals;
    counts->wrong_path_branches = count_or(row, "wrong_path_branches", 0);
    uint64_t branches = measure.counts.branches + counts->wrong_path_branches;
    counts->other_records = AT_MAX(count_or(row, "records", 0), branches) - branches;
    counts->ranges = count_or(row, "ranges", 0);
    counts->instructions = count_or(row, "instructions", 0);
    measure.counts = (struct at_counts){0};
    at_measure_add(&loader->stats->totals, &measure);
    loader->stats->health.doubtful = !count_or(row, "exact", 1);
    struct at_value predictor = at_row_find(row, "predictor");
    loader->stats->predictor = AT_PREDICTOR_NONE;
    for (enum at_predictor_type i = AT_PREDICTOR_NONE + 1; i < AT_PREDICTOR_TYPES; i++) {
        if (predictor.type == AT_TYPE_TEXT && strcmp(predictor.text, at_predictor_names[i]) == 0)
            loader->stats->predictor = i;
    }
    loader->has_totals = true;
    return NULL;
}

static struct at_error *read_warning(struct at_stats *stats, const struct at_row *row)
{
    struct at_warning warning;
    AT_TRY(read_text(stats, row, "code", &warning.code));
    AT_TRY(read_text(stats, row, "message", &warning.message));
    AT_TRY(read_text(stats, row, "hint", &warning.hint));
    const size_t most = 1000;
    if (warning.code && warning.message && stats->health.warnings.list.count < most)
        at_warn(&stats->health.warnings, warning.code, warning.hint, "%s", warning.message);
    return NULL;
}

static struct at_error *read_object(void *context, const char *section, const struct at_row *row)
{
    struct loader *loader = context;
    struct at_stats *stats = loader->stats;
    if (strcmp(section, "rows") == 0)
        return read_row(loader, row);
    if (strcmp(section, "totals") == 0)
        return read_totals(loader, row);
    if (strcmp(section, "warnings") == 0)
        return read_warning(stats, row);
    if (strcmp(section, "recording") == 0) {
        AT_TRY(read_text(stats, row, "cpu_models", &stats->models));
        return read_text(stats, row, "filters", &stats->filters);
    }
    if (strcmp(section, "health") == 0) {
        stats->health.bytes = count_or(row, "bytes", 0);
        stats->health.decoded_bytes = count_or(row, "decoded_bytes", 0);
        stats->health.padding_bytes = count_or(row, "padding_bytes", 0);
        stats->health.skipped_bytes = count_or(row, "skipped_bytes", 0);
        stats->health.lossy = count_or(row, "lossy", 0);
    }
    loader->has_schema |= !*section && count_or(row, "schema", 0) == AT_SCHEMA;
    return NULL;
}

struct at_error *at_stats_load(struct at_stats *stats, const char *name, struct at_span bytes,
                               const struct at_filter *filter)
{
    struct loader loader = {.stats = stats, .filter = filter};
    struct at_error *error = at_read_document(bytes, read_object, &loader);
    if (!error && !(loader.has_schema && loader.has_totals))
        error = at_error_create("not a report with 'schema' %d and 'totals'", AT_SCHEMA);
    if (error && !at_error_hint(error))
        error =
            at_error_with_hint(error, "save one with `armtrace stats --by branch --format json`, "
                                      "adding to --by any other key that you compare by");
    if (error)
        return at_error_with_place(error, "%s", name);
    if (at_filter_is_empty(filter))
        at_counts_add(&stats->totals.counts, &loader.totals);
    if (loader.folded)
        at_warn(&stats->health.warnings, "folded-rows", "save it without --top and --min-samples",
                "%llu rows were folded away when the report was saved, and cannot be compared",
                (unsigned long long)loader.folded);
    const char *source = at_arena_printf(&stats->strings.arena, "%s: a saved report", name);
    AT_TRY_ALLOC(source && at_vector_push(&stats->sources, source) &&
                 !stats->health.warnings.failed);
    return NULL;
}
