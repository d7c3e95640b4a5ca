#include "diff/columns.h"

#include <math.h>

#include "support/text.h"

enum {
    CHANGE = offsetof(struct at_diff_row, change)
};

/* In these, the argument is the side. */
static struct at_value get_side(const struct at_cell_ref *cell)
{
    const struct at_sampling *side = at_change_side(cell->item, cell->column->argument);
    return at_object(side->used ? side : NULL);
}

static struct at_value get_rate(const struct at_cell_ref *cell)
{
    return at_real(at_change_rate(cell->item, cell->column->argument));
}

/* In these, the context is one of the view's columns. */
static struct at_value get_count(const struct at_cell_ref *cell)
{
    return at_column_value(cell->column->context,
                           at_change_side(cell->item, cell->column->argument), NULL);
}

static struct at_value get_growth(const struct at_cell_ref *cell)
{
    return at_real(at_change_growth(cell->item, cell->column->context));
}

static struct at_value get_verdict(const struct at_cell_ref *cell)
{
    return at_text(at_verdict_name(((const struct at_change *)cell->item)->verdict));
}

static struct at_value get_samples_needed(const struct at_cell_ref *cell)
{
    const struct at_diff *diff = cell->column->context;
    double needed = at_change_samples_needed(cell->item, diff->min_change);
    return isnan(needed) ? AT_UNKNOWN : at_count((uint64_t)needed);
}

static struct at_value get_pairing(const struct at_cell_ref *cell)
{
    static const char *const names[AT_PAIRINGS] = {"address", "source",   "control-flow",
                                                   "line",    "function", "binary"};
    return at_text(names[((const struct at_change *)cell->item)->pairing]);
}

static enum at_style style_of_verdict(const struct at_cell_ref *cell)
{
    static const enum at_style styles[AT_VERDICTS] = {
        [AT_VERDICT_REGRESSED] = AT_STYLE_BAD, [AT_VERDICT_IMPROVED] = AT_STYLE_GOOD};
    return styles[((const struct at_diff_row *)cell->row)->change.verdict];
}

/* The sum of the folded rows is not. */
static bool is_tested(const void *row)
{
    return ((const struct at_diff_row *)row)->change.runs;
}

#define REAL(member) AT_MEMBER(REAL, struct at_change, member), .applies = is_tested

static const struct at_column change_columns[] = {
    {"change", "change", AT_LOOK_POINTS, REAL(comparison.change.value), .rank = 4,
     .long_title = "change, points", .style_of = style_of_verdict},
    {"change_low", "95% interval", AT_LOOK_POINT_INTERVAL, REAL(comparison.change.low), .rank = 5,
     .partner = "change_high", .style = AT_STYLE_DIM},
    {"change_high", REAL(comparison.change.high)},
    {"p_value", REAL(comparison.p_value)},
    {"q_value", "q", AT_LOOK_PROBABILITY, REAL(q_value), .only = AT_FOR_SCRIPTS | AT_FOR_PAGES,
     .rank = 7},
    {"verdict", "verdict", AT_LOOK_WORD, get_verdict, .rank = 1, .style_of = style_of_verdict},
    {"cost", "misses", AT_LOOK_SIGNED, REAL(cost), .rank = 2, .long_title = "extra misses",
     .style_of = style_of_verdict},
    {"mix", AT_MEMBER(REAL, struct at_change, mix)},
    {"rate", AT_MEMBER(REAL, struct at_change, rate)},
    {"dispersion", REAL(comparison.dispersion)},
    {"samples_needed", .get = get_samples_needed},
    {"matched_by", .get = get_pairing, .applies = is_tested, .needs = AT_IS_MATCHED},
    {0},
};

/* Adds "old NAME" and "new NAME" for people. `model` says how to get and show them. */
static void add_pair(struct at_columns *list, struct at_writer *writer, struct at_column model)
{
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        const char *prefix = side == AT_OLD ? "old" : "new";
        struct at_column *column = at_columns_add(list, model);
        column->name = at_writer_printf(writer, "%s_%s", prefix, model.name);
        column->title = at_writer_printf(writer, "%s %s", prefix, model.title);
        column->offset = CHANGE;
        column->argument = side;
    }
}

static void add_count(struct at_columns *list, struct at_writer *writer, const struct at_view *view,
                      const char *name, unsigned audiences)
{
    add_pair(list, writer,
             (struct at_column){name, name, AT_LOOK_COUNT, get_count, .only = audiences,
                                .context = at_columns_find(view->columns, name), .rank = 6});
}

void at_diff_add_columns(struct at_diff_columns *columns, const struct at_diff *diff,
                         struct at_writer *writer, unsigned traits)
{
    const struct at_view *view = diff->request.view;
    struct at_columns *list = &columns->all;
    enum at_basis basis = at_diff_basis(diff);
    at_columns_bind(&columns->side, view->columns,
                    (struct at_binding){.context = diff->runs[AT_NEW].items[0],
                                        .traits = traits | at_basis_traits(basis)});
    for (enum at_side side = 0; side < AT_SIDES; side++)
        at_columns_add(list, (struct at_column){side == AT_OLD ? "old" : "new", .get = get_side,
                                                .offset = CHANGE, .argument = side,
                                                .members = columns->side.items});
    size_t first = list->count;
    at_columns_bind(list, change_columns, (struct at_binding){CHANGE, diff, traits, NULL});
    if (basis != AT_BASIS_TRACED) {
        add_pair(list, writer,
                 (struct at_column){"miss_rate", "rate", AT_LOOK_SHARE, get_rate,
                                    .only = AT_FOR_PEOPLE, .rank = 3});
        add_count(list, writer, view, diff->metric->trials, AT_FOR_PAGES);
        return;
    }
    /* Exact counts have no verdict, and people are shown how each of them changed. */
    for (size_t i = first; i < list->count; i++)
        list->items[i].title = NULL;
    for (const char *const *name = view->exact_counts; *name; name++) {
        add_count(list, writer, view, *name, AT_FOR_PEOPLE);
        at_columns_add(
            list, (struct at_column){at_writer_printf(writer, "%s_change", *name), "change",
                                     AT_LOOK_SIGNED, get_growth, .offset = CHANGE,
                                     .context = at_columns_find(view->columns, *name),
                                     .only = AT_FOR_PEOPLE, .rank = 6, .style = AT_STYLE_BOLD});
    }
}

struct at_column at_diff_order(const struct at_diff *diff)
{
    const struct at_view *view = diff->request.view;
    const struct at_column *asked = &diff->request.selection.order;
    if (!asked->name || asked->is_key)
        return *asked;
    if (at_ends_with(asked->name, diff->metric->misses))
        return (struct at_column){0};
    if (asked->look == AT_LOOK_RATE)
        return at_column_bind(at_columns_find(change_columns, "change"),
                              (struct at_binding){.offset = CHANGE});
    return (struct at_column){asked->name, .get = get_growth, .offset = CHANGE,
                              .context = at_columns_find(view->columns, asked->name)};
}
