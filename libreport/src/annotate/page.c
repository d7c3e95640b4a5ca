/*
 * The branch view's counts are part of a listing. Any other view's are written beside it as
 * details: its own columns, for each listed instruction and for each source line.
 */
#include "annotate/page.h"

#include "annotate/lines.h"
#include "report/annotate.h"

enum {
    MOST_FUNCTIONS = 100,
    FULLER_FUNCTIONS = 20, /* the first ones, of which more is shown */
    LATER_INSTRUCTIONS = 100,
};

struct listed_function {
    struct at_code_address start;
    const struct at_annotation *annotation;
};

void at_page_code_deinit(struct at_page_code *code)
{
    at_annotations_deinit(&code->annotations);
    at_map_deinit(&code->by_start);
}

struct at_error *at_page_code_write(struct at_page_code *code, struct at_stats *stats,
                                    struct at_writer *writer)
{
    code->by_start = AT_MAP_INIT(struct at_code_address, struct listed_function);
    if (!at_output_serves(writer->output, AT_FOR_PAGES) || !(stats->cell_keys & AT_DIM(ADDRESS)))
        return NULL;
    /* A function that no row leads to would put its source in the page unseen. */
    struct at_annotation_request request = {.functions = MOST_FUNCTIONS,
                                            .most_instructions = AT_PAGE_INSTRUCTIONS,
                                            .fuller_functions = FULLER_FUNCTIONS,
                                            .later_instructions = LATER_INSTRUCTIONS,
                                            .links = &writer->links};
    AT_TRY(at_annotations_init(&code->annotations, stats, &request));
    if (code->annotations.has_more)
        at_write_row(writer, AT_SHAPE_FACTS, NULL,
                     AT_COLUMNS(AT_DATUM("most_functions", at_count(MOST_FUNCTIONS))), NULL);
    at_vector_for_each (annotation, &code->annotations.list) {
        struct at_code_address start =
            at_code_address_in(&annotation->names, annotation->addresses.start);
        struct listed_function *function = at_map_get(&code->by_start, &start);
        AT_TRY_ALLOC(function);
        function->annotation = annotation;
        at_annotation_write_page(writer, stats, annotation);
    }
    return NULL;
}

/* NULL unless the page has the code of the key's function. */
static const struct at_annotation *find_annotation(const struct at_page_code *code,
                                                   const struct at_key *key)
{
    struct at_code_address start = at_code_address_in(key, key->function_address);
    const struct listed_function *function = at_map_find(&code->by_start, &start);
    return function ? function->annotation : NULL;
}

bool at_page_code_lists(const struct at_page_code *code, const struct at_key *key)
{
    const struct at_annotation *annotation = find_annotation(code, key);
    return annotation && at_annotation_find(annotation, key->address);
}

enum scope {
    WHOLE_FUNCTION,
    LISTED_INSTRUCTIONS,
    SOURCE_LINES,
    CALLING_LINES, /* only inlined code counts, under the line of the function that called it */
};

/* One section of details. The scripts find it by its title. */
struct details {
    const char *title;
    unsigned keys;
    enum scope scope;
};

static struct at_error *group_under_caller(struct at_rollup *rollup,
                                           const struct at_annotation *annotation,
                                           const struct at_stats_row *cell,
                                           struct at_strings *strings)
{
    AT_AUTO(at_arena_deinit) struct at_arena arena = {0};
    struct at_instruction instruction = {.key = cell->key};
    AT_TRY(at_instruction_find_callers(&instruction, annotation->binary.image, &arena));
    if (!instruction.caller_count)
        return NULL;
    size_t size = rollup->groups.entry_size;
    struct at_stats_row *moved = at_arena_alloc(&arena, size);
    AT_TRY_ALLOC(moved);
    memcpy(moved, cell, size);
    const char *file = instruction.callers[0].file;
    AT_TRY_ALLOC(moved->key.file = at_strings_intern(strings, file, strlen(file)));
    moved->key.line = instruction.callers[0].line;
    return at_rollup_group(rollup, moved);
}

static bool is_in_scope(const struct at_annotation *annotation, const struct at_key *key,
                        enum scope scope)
{
    if (scope == LISTED_INSTRUCTIONS)
        return at_annotation_find(annotation, key->address);
    return scope == WHOLE_FUNCTION || annotation->source.count;
}

static struct at_error *write_details(const struct at_page_code *code, struct at_stats *stats,
                                      struct at_writer *writer, struct details details)
{
    const struct at_view *view = stats->request.view;
    AT_AUTO(at_stats_table_deinit) struct at_stats_table table = {0};
    at_keys_add_columns(&table.keys, at_keys_of(details.keys), 0);
    table.columns = table.keys;
    at_columns_bind(&table.columns, view->columns,
                    (struct at_binding){offsetof(struct at_stats_row, counters), stats,
                                        at_sampling_traits(stats->totals), NULL});
    struct at_row_type type = {sizeof(struct at_key), &AT_UNKNOWN_KEY, &view->counters, NULL};
    AT_TRY(at_rollup_init(&table.rollup, type, table.keys.items, (struct at_selection){0}));
    at_stats_for_each (cell, stats) {
        const struct at_annotation *annotation = find_annotation(code, &cell->key);
        if (!annotation || !is_in_scope(annotation, &cell->key, details.scope))
            continue;
        if (details.scope == CALLING_LINES)
            AT_TRY(group_under_caller(&table.rollup, annotation, cell, &stats->strings));
        else
            AT_TRY(at_rollup_group(&table.rollup, cell));
    }
    AT_TRY(at_rollup_finish(&table.rollup));
    at_write(writer,
             &(struct at_section){AT_SHAPE_DETAILS, .title = details.title,
                                  .columns = table.columns.items, AT_ROLLUP_ROWS(&table.rollup)});
    return NULL;
}

struct at_error *at_annotate_for_page(struct at_stats *stats, struct at_writer *writer)
{
    AT_AUTO(at_page_code_deinit) struct at_page_code code = {0};
    AT_TRY(at_page_code_write(&code, stats, writer));
    if (!code.annotations.list.count || stats->request.view == &at_branch_view)
        return NULL;
    static const struct details of_code[] = {
        {"instructions", AT_BY_INSTRUCTION, LISTED_INSTRUCTIONS},
        {"lines", AT_BY_FUNCTION | AT_BY_LINE, SOURCE_LINES},
        {"calling lines", AT_BY_FUNCTION | AT_BY_LINE, CALLING_LINES},
    };
    for (size_t i = 0; i < AT_COUNT(of_code); i++)
        AT_TRY(write_details(&code, stats, writer, of_code[i]));
    struct at_stats *breakdown = stats->breakdown;
    if (!breakdown)
        return NULL;
    unsigned keys = breakdown->cell_keys,
             of_function = AT_BY_FUNCTION | (keys & ~(unsigned)AT_BY_INSTRUCTION);
    AT_TRY(write_details(&code, breakdown, writer,
                         (struct details){"breakdown", of_function, WHOLE_FUNCTION}));
    return write_details(&code, breakdown, writer,
                         (struct details){"instruction breakdown", keys, LISTED_INSTRUCTIONS});
}
