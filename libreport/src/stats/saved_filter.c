#include "stats/saved_filter.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "sample/qualifiers.h"
#include "stats/saved.h"
#include "support/short_names.h"

enum {
    FEW_FUNCTIONS = 8,      /* as many as anyone lists after --symbol */
    LARGE_RECORD_SIZE = 64, /* in bytes; no core's SPE records are longer on average */
};

/* Two recordings of one event differ by less than this in the mean size of their records. */
static const double record_size_margin = 1.15;

static const char *text_of(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static const json_t *rows_of(const struct at_baseline *baseline)
{
    return json_object_get(baseline->report, "rows");
}

static struct at_error *read_term(struct at_filter *filter, const json_t *term)
{
    const char *option = text_of(term, "option"), *value = text_of(term, "value");
    for (enum at_dimension dimension = 0; option && value && dimension < AT_DIMENSIONS;
         dimension++) {
        if (at_compare_strings(at_dimensions[dimension].filter, option) == 0)
            return at_filter_add(filter, dimension, value);
    }
    if (option && value)
        return at_error_create("this armtrace has no filter named '%s'", option);
    return at_error_create("an entry lacks its 'option' or its 'value'");
}

struct at_error *at_saved_filter_read(struct at_baseline *baseline)
{
    const json_t *terms = json_object_get(baseline->report, "filter");
    baseline->tells_filter = json_is_array(terms);
    for (size_t i = 0; i < json_array_size(terms); i++) {
        struct at_error *error = read_term(&baseline->filter, json_array_get(terms, i));
        if (error)
            return at_error_with_place(error, "'filter'");
    }
    return NULL;
}

/* Process ids, thread ids and clock times name something else in another run. */
static bool is_of_one_run(const struct at_filter *filter, enum at_dimension dimension)
{
    at_vector_for_each (term, &filter->terms[dimension]) {
        if (dimension == AT_DIM_TIME ? !term->relative
                                     : dimension == AT_DIM_PID || dimension == AT_DIM_TID)
            return true;
    }
    return false;
}

static bool has_window(const struct at_filter *filter, enum at_dimension dimension,
                       const struct at_filter_term *wanted)
{
    /* Neighbouring terms join up, as in 0,1,2 for 0-2. */
    uint64_t reached = wanted->window.start;
    for (size_t round = 0; round < filter->terms[dimension].count; round++) {
        at_vector_for_each (term, &filter->terms[dimension]) {
            bool is_alike =
                term->relative == wanted->relative && term->in_ticks == wanted->in_ticks;
            if (is_alike && at_window_holds(term->window, reached))
                reached = term->window.end;
        }
    }
    return reached >= wanted->window.end;
}

/* A pattern that fits the text of another need not select all that the other does. */
static bool selects_all_of(enum at_dimension dimension, const char *outer, const char *inner)
{
    if (dimension == AT_DIM_SYMBOL && at_starts_with(inner, outer) &&
        at_name_qualifier(inner, outer) == inner + strlen(outer))
        return true;
    return !strpbrk(outer, "?[") && at_term_matches(dimension, outer, inner) && !strchr(inner, '(');
}

static bool has_name(const struct at_filter *filter, enum at_dimension dimension, const char *name)
{
    at_vector_for_each (term, &filter->terms[dimension]) {
        if (strcmp(term->name, name) == 0 || selects_all_of(dimension, term->name, name))
            return true;
        /* Two builds of a binary are seldom in one folder. */
        if (dimension == AT_DIM_DSO && strcmp(at_basename(term->name), at_basename(name)) == 0)
            return true;
        if (dimension == AT_DIM_SYMBOL && at_demangles_to(name, term->name))
            return true;
    }
    return false;
}

/* Whether `outer` keeps all that `inner` does, in a dimension that both test. */
static bool covers(const struct at_filter *outer, const struct at_filter *inner,
                   enum at_dimension dimension)
{
    at_vector_for_each (term, &inner->terms[dimension]) {
        if (term->name ? !has_name(outer, dimension, term->name)
                       : !has_window(outer, dimension, term))
            return false;
    }
    return true;
}

/* "--cpu 0,2-3" */
static const char *spell(struct at_buffer *out, const struct at_filter *filter,
                         enum at_dimension dimension)
{
    at_buffer_printf(out, "--%s", at_dimensions[dimension].filter);
    at_vector_for_each (term, &filter->terms[dimension]) {
        bool is_first = term == filter->terms[dimension].items;
        at_buffer_char(out, is_first || dimension == AT_DIM_TIME ? ' ' : ',');
        at_filter_append_term(out, dimension, term);
    }
    return at_buffer_string(out);
}

static struct at_error *refuse_conflict(const struct at_baseline *baseline,
                                        const struct at_filter *filter, enum at_dimension dimension)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer saved = {0};
    AT_AUTO(at_buffer_deinit) struct at_buffer wanted = {0};
    return at_error_with_hint(
        at_error_create("%s was saved with %s, so it lacks some of what %s selects", baseline->name,
                        spell(&saved, &baseline->filter, dimension),
                        spell(&wanted, filter, dimension)),
        "select only what every baseline has, or save the baselines again with the same filter");
}

static struct at_error *refuse_other_run(const struct at_baseline *baseline,
                                         enum at_dimension dimension)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer saved = {0};
    return at_error_with_hint(
        at_error_create("%s was saved with %s, which does not carry over to another run",
                        baseline->name, spell(&saved, &baseline->filter, dimension)),
        "give --%s for the other side, or save the baseline with %s",
        at_dimensions[dimension].filter,
        dimension == AT_DIM_TIME ? "percentages, such as --time 50%-100%" : "--comm");
}

static struct at_error *adopt(struct at_filter *filter, const struct at_filter *saved,
                              enum at_dimension dimension)
{
    at_vector_for_each (term, &saved->terms[dimension]) {
        struct at_filter_term copy = *term;
        if (term->name) {
            const char *name = dimension == AT_DIM_DSO ? at_basename(term->name) : term->name;
            AT_TRY_ALLOC(copy.name = at_arena_string(&filter->arena, name, strlen(name)));
        }
        AT_TRY_ALLOC(at_vector_push(&filter->terms[dimension], copy));
    }
    return NULL;
}

static struct at_error *share_dimension(const struct at_baseline *const *baselines, size_t count,
                                        size_t inputs, struct at_filter *filter,
                                        enum at_dimension dimension)
{
    bool is_given = at_filter_has(filter, dimension);
    const struct at_baseline *adopted = NULL, *local = NULL;
    size_t locals = 0;
    for (size_t i = 0; i < count; i++) {
        const struct at_filter *saved = &baselines[i]->filter;
        if (is_of_one_run(saved, dimension)) {
            local = local ?: baselines[i];
            locals++;
        } else if (!at_filter_has(filter, dimension)) {
            adopted = baselines[i];
            AT_TRY(adopt(filter, saved, dimension));
        } else if (at_filter_has(saved, dimension) && !covers(saved, filter, dimension)) {
            return refuse_conflict(baselines[i], filter, dimension);
        } else if (adopted && !covers(filter, saved, dimension)) {
            /* Which of two baselines comes first must not decide whether they can be compared. */
            return refuse_conflict(adopted, saved, dimension);
        }
    }
    if (local && !is_given && locals < inputs)
        return refuse_other_run(local, dimension);
    return NULL;
}

struct at_error *at_baselines_share_filter(const struct at_baseline *const *baselines, size_t count,
                                           size_t inputs, struct at_filter *filter)
{
    for (enum at_dimension dimension = 0; dimension < AT_DIMENSIONS; dimension++)
        AT_TRY(share_dimension(baselines, count, inputs, filter, dimension));
    return NULL;
}

static bool is_applied(const struct at_filter *saved, const struct at_filter *wanted,
                       enum at_dimension dimension)
{
    if (!at_filter_has(saved, dimension))
        return false;
    /* Ids and times that it cannot have are meant for the other side. */
    if (is_of_one_run(saved, dimension) && !covers(saved, wanted, dimension))
        return true;
    return covers(wanted, saved, dimension);
}

struct at_error *at_saved_filter_remainder(const struct at_baseline *baseline,
                                           const struct at_filter *wanted, struct at_filter *ret)
{
    for (enum at_dimension dimension = 0; dimension < AT_DIMENSIONS; dimension++) {
        if (is_applied(&baseline->filter, wanted, dimension))
            continue;
        at_vector_for_each (term, &wanted->terms[dimension])
            AT_TRY_ALLOC(at_vector_push(&ret->terms[dimension], *term));
    }
    return NULL;
}

static enum at_saved_match match_if(bool matches)
{
    return matches ? AT_SAVED_MATCHES : AT_SAVED_DIFFERS;
}

static enum at_saved_match match_qualifier(const json_t *row, const char *qualifier)
{
    if (*qualifier == '(') {
        if (!json_object_get(row, "linkage_name"))
            return AT_SAVED_CANNOT_TELL;
        return match_if(at_has_parameters(text_of(row, "linkage_name") ?: "", qualifier));
    }
    uint64_t wanted, start;
    if (at_qualifier_address(qualifier, &wanted)) {
        if (!at_parse_u64(text_of(row, "function_address") ?: "", &start))
            return AT_SAVED_CANNOT_TELL;
        return match_if(start == wanted);
    }
    if (!at_starts_with(qualifier, " ("))
        return AT_SAVED_DIFFERS;
    struct at_identity identity = {0};
    if (at_identity_parse(text_of(row, "identity") ?: "", &identity) && identity.file)
        return match_if(at_identity_has_file(&identity, qualifier));
    /* Code without lines has no file in a capture either. */
    return json_is_null(json_object_get(row, "file")) ? AT_SAVED_DIFFERS : AT_SAVED_CANNOT_TELL;
}

static bool has_linkage_name(const json_t *row, const char *symbol, const char *name)
{
    if (json_object_get(row, "linkage_name"))
        return at_compare_strings(text_of(row, "linkage_name"), name) == 0;
    if (!at_demangles_to(name, symbol))
        return false;
    /* The first release kept only a hash of the name, which still tells overloads apart. */
    char hash[20];
    const char *identity = text_of(row, "identity");
    snprintf(hash, sizeof(hash), ":%" PRIx64 ":", at_function_hash(name));
    return !identity || strstr(identity, hash);
}

enum at_saved_match at_saved_row_match(const json_t *row, const char *name)
{
    const char *symbol = text_of(row, "symbol");
    if (!symbol)
        return AT_SAVED_DIFFERS;
    const char *qualifier = at_name_qualifier(name, symbol);
    if (!qualifier)
        return match_if(has_linkage_name(row, symbol, name));
    return *qualifier ? match_qualifier(row, qualifier) : AT_SAVED_MATCHES;
}

static void search_rows(const json_t *rows, struct at_names *names)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        at_vector_for_each (sought, &names->list) {
            const char *name = text_of(row, at_dimensions[sought->dimension].name);
            if (!sought->found)
                at_names_offer(names, sought->dimension, name);
            if (!sought->found && sought->dimension == AT_DIM_SYMBOL)
                sought->found = at_saved_row_match(row, sought->nearest.word) == AT_SAVED_MATCHES;
        }
    }
}

void at_baseline_search(const struct at_baseline *baseline, struct at_names *names)
{
    names->searched = true;
    search_rows(rows_of(baseline), names);
    search_rows(json_object_get(baseline->report, "reference"), names);
    /* Its filter's names existed, even those without samples, unless it was warned otherwise. */
    if (at_saved_warning(baseline->report, "unknown-name"))
        return;
    for (enum at_dimension dimension = 0; dimension < AT_DIMENSIONS; dimension++) {
        at_vector_for_each (term, &baseline->filter.terms[dimension])
            at_names_offer(names, dimension, term->name);
    }
}

/* The distinct names of the rows. Returns 0 if a row has none, or there are more than `most`. */
static size_t list_names(const struct at_baseline *baseline, enum at_dimension dimension,
                         size_t most, const char **ret)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(rows_of(baseline)); i++) {
        const json_t *row = json_array_get(rows_of(baseline), i);
        const char *name = text_of(row, at_dimensions[dimension].name);
        size_t place = 0;
        while (name && place < count && strcmp(ret[place], name) != 0)
            place++;
        if (!name || place == most)
            return 0;
        ret[place] = name;
        count = AT_MAX(count, place + 1);
    }
    return count;
}

/* The bytes of trace for each record that it counts; 0 if it counts none, as for CoreSight. */
static double bytes_per_record(const struct at_baseline *baseline)
{
    uint64_t records = at_saved_count(json_object_get(baseline->report, "totals"), "records", 0);
    uint64_t bytes =
        at_saved_count(json_object_get(baseline->report, "health"), "decoded_bytes", 0);
    return records ? (double)bytes / (double)records : 0;
}

bool at_baseline_may_be_filtered(const struct at_baseline *baseline)
{
    const char *names[FEW_FUNCTIONS];
    return !baseline->tells_filter && bytes_per_record(baseline) > 0 &&
           list_names(baseline, AT_DIM_SYMBOL, FEW_FUNCTIONS, names);
}

struct at_error *at_baseline_infer_filter(const struct at_baseline *baseline, double record_size,
                                          struct at_filter *filter, struct at_warnings *warnings)
{
    static const char hint[] = "give diff the same filter, or save the baseline again";
    double usual_size = record_size > 0 ? record_size : LARGE_RECORD_SIZE;
    if (baseline->tells_filter || !at_filter_is_empty(filter) ||
        bytes_per_record(baseline) <= record_size_margin * usual_size)
        return NULL;
    const char *names[FEW_FUNCTIONS];
    size_t count = list_names(baseline, AT_DIM_SYMBOL, FEW_FUNCTIONS, names);
    enum at_dimension dimension = count ? AT_DIM_SYMBOL : AT_DIM_DSO;
    if (!count)
        count = list_names(baseline, AT_DIM_DSO, 1, names);
    AT_AUTO(at_filter_deinit) struct at_filter inferred = {0};
    for (size_t i = 0; i < count; i++)
        AT_TRY_ALLOC(
            at_vector_push(&inferred.terms[dimension], (struct at_filter_term){.name = names[i]}));
    AT_TRY(adopt(filter, &inferred, dimension));
    AT_AUTO(at_buffer_deinit) struct at_buffer assumed = {0};
    at_warn(warnings, "unknown-filter", hint,
            "%s counts only part of its trace, and was saved by an armtrace that did not record "
            "the filter; %s is assumed",
            baseline->name, count ? spell(&assumed, filter, dimension) : "no filter");
    return NULL;
}
