#include "diff/columns.h"

#include <math.h>

#include "diff/judge.h"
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
    const struct at_sampling *side = at_change_side(cell->item, cell->column->argument);
    const struct at_sampling *other = at_change_side(cell->item, !cell->column->argument);
    /* Exact counts say that it did not run, and samples only that it was not seen. */
    if (!side->used && other->basis == AT_BASIS_SAMPLED)
        return AT_UNKNOWN;
    return at_column_value(cell->column->context, side, NULL);
}

static struct at_value get_rise(const struct at_cell_ref *cell)
{
    return at_real(at_change_rise(cell->item, cell->column->context));
}

static struct at_value get_verdict(const struct at_cell_ref *cell)
{
    return at_text(at_verdict_name(((const struct at_change *)cell->item)->verdict));
}

static struct at_value get_samples_needed(const struct at_cell_ref *cell)
{
    const struct at_diff *diff = cell->column->context;
    double needed = at_change_samples_needed(cell->item, diff);
    return isnan(needed) ? AT_UNKNOWN : at_count((uint64_t)needed);
}

static struct at_value get_pairing(const struct at_cell_ref *cell)
{
    static const char *const names[AT_PAIRINGS] = {"address", "source",   "control-flow", "line",
                                                   "group",   "function", "binary"};
    return at_text(names[((const struct at_change *)cell->item)->pairing]);
}

/* For people, a row that is listed although its rate has no verdict says what did change. */
static struct at_value get_spelled_verdict(const struct at_cell_ref *cell)
{
    const struct at_change *change = cell->item;
    if (!change->is_notable || change->verdict < AT_VERDICT_UNCHANGED)
        return get_verdict(cell);
    return at_text(change->weight > 0 ? "more misses" : "fewer misses");
}

/* The largest part of the extra misses, if the row certainly changed. */
static struct at_value get_cause(const struct at_cell_ref *cell)
{
    static const char *const causes[][2] = {{"predicted worse", "predicted better"},
                                            {"new", "removed"},
                                            {"run more often", "run less often"},
                                            {"missed more often", "missed less often"}};
    const struct at_change *change = cell->item;
    double extra = change->growth.extra.value;
    if (!change->is_notable || isnan(extra))
        return AT_UNKNOWN;
    double parts[] = {change->from_rates, change->from_new_code,
                      extra - change->from_rates - change->from_new_code};
    size_t largest = 0;
    for (size_t i = 1; i < AT_COUNT(parts); i++)
        largest = (extra > 0) == (parts[i] > parts[largest]) ? i : largest;
    /* An instruction's verdict is on its rate, even if it also ran less. */
    bool rose = extra > 0;
    if (change->is_single &&
        (change->verdict == AT_VERDICT_REGRESSED || change->verdict == AT_VERDICT_IMPROVED)) {
        largest = 0;
        rose = change->verdict == AT_VERDICT_REGRESSED;
    }
    /* Nothing predicts a load. */
    if (!largest && !(change->view->finest_keys & AT_DIM(KIND)))
        largest = AT_COUNT(parts);
    return at_text(causes[largest][rose ? 0 : 1]);
}

/* An end of an interval. Exact counts have none, so the argument leads back to the value itself. */
static struct at_value get_bound(const struct at_cell_ref *cell)
{
    const double *bound = cell->item;
    bool sampled = at_diff_basis(cell->column->context) == AT_BASIS_SAMPLED;
    return at_real(sampled ? *bound : *(bound - cell->column->argument));
}

static enum at_style style_of_verdict(const struct at_cell_ref *cell)
{
    const struct at_change *change = &((const struct at_diff_row *)cell->row)->change;
    if (change->verdict == AT_VERDICT_REGRESSED || change->verdict == AT_VERDICT_ADDED)
        return AT_STYLE_BAD;
    return change->verdict == AT_VERDICT_IMPROVED ? AT_STYLE_GOOD : AT_STYLE_PLAIN;
}

/* The sum of the folded rows is not. */
static bool is_tested(const void *row)
{
    return ((const struct at_diff_row *)row)->change.runs;
}

#define REAL(member) AT_MEMBER(REAL, struct at_change, member), .applies = is_tested

#define LOW(member) .get = get_bound, REAL(member.low), .argument = 1
#define HIGH(member) .get = get_bound, REAL(member.high), .argument = 2

static const struct at_column change_columns[] = {
    {"change", "change", AT_LOOK_POINTS, REAL(rates.change.value), .rank = 4,
     .long_title = "change, points", .style_of = style_of_verdict},
    {"change_low", "95% interval", AT_LOOK_POINT_INTERVAL, LOW(rates.change), .rank = 4,
     .partner = "change_high", .style = AT_STYLE_DIM},
    {"change_high", HIGH(rates.change)},
    {"p_value", REAL(p_value)},
    {"q_value", "q-value", AT_LOOK_PROBABILITY, REAL(q_value),
     .only = AT_FOR_SCRIPTS | AT_FOR_PAGES, .rank = 8},
    {"verdict", "verdict", AT_LOOK_WORD, get_verdict, .only = AT_FOR_SCRIPTS | AT_FOR_PAGES},
    {"outcome", "verdict", AT_LOOK_WORD, get_spelled_verdict, .only = AT_FOR_TEXT,
     .style_of = style_of_verdict},
    {"cost", REAL(cost)},
    {"mix", AT_MEMBER(REAL, struct at_change, mix)},
    {"rate", AT_MEMBER(REAL, struct at_change, rate)},
    {"dispersion", REAL(dispersion)},
    {"samples_needed", .get = get_samples_needed},
    {"matched_by", .get = get_pairing, .applies = is_tested, .needs = AT_IS_MATCHED},
    {0},
};

static const struct at_column growth_columns[] = {
    {"extra_misses", "extra misses", AT_LOOK_SIGNED,
     AT_MEMBER(REAL, struct at_change, growth.extra.value), .rank = 1, .optional = true,
     .style_of = style_of_verdict},
    {"growth", "growth", AT_LOOK_GROWTH, REAL(growth.share.value), .rank = 2, .optional = true,
     .style_of = style_of_verdict},
    {"growth_low", "95% interval", AT_LOOK_GROWTH_INTERVAL, LOW(growth.share), .rank = 2,
     .partner = "growth_high", .optional = true, .style = AT_STYLE_DIM},
    {"growth_high", HIGH(growth.share)},
    {"cause", "why", AT_LOOK_WORD, get_cause, .rank = 7, .optional = true},
    {0},
};

static void hide(struct at_columns *list, const char *name)
{
    ((struct at_column *)at_columns_find(list->items, name))->title = NULL;
}

/* Adds "old NAME" and "new NAME" for people. `model` says how to get and show them. */
static void add_pair(struct at_columns *list, struct at_writer *writer, struct at_column model)
{
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        const char *prefix = side == AT_OLD ? "old" : "new";
        struct at_column *column = at_columns_add(list, model);
        column->name = at_writer_printf(writer, "%s_%s", prefix, model.name);
        column->title = at_writer_printf(writer, "%s %s", prefix, model.title);
        if (model.long_title)
            column->long_title = at_writer_printf(writer, "%s %s", prefix, model.long_title);
        column->offset = CHANGE;
        column->argument = side;
    }
}

static void add_count(struct at_columns *list, struct at_writer *writer, const struct at_view *view,
                      const char *name, unsigned audiences)
{
    const struct at_column *column = at_columns_find(view->columns, name);
    enum at_look look = column->title ? column->look : AT_LOOK_COUNT;
    add_pair(list, writer,
             (struct at_column){name, column->title ?: name,
                                look == AT_LOOK_PART ? AT_LOOK_COUNT : look, get_count,
                                .only = audiences, .context = column, .rank = 6});
}

/* People see the figure that a row is judged by: the rate of an instruction, and else the growth.
 */
static void choose_for_people(struct at_columns *list, struct at_writer *writer,
                              const struct at_diff *diff, bool by_rate)
{
    const struct at_view *view = diff->request.view;
    hide(list, by_rate ? "growth" : "change");
    hide(list, by_rate ? "growth_low" : "change_low");
    bool sampled = at_diff_basis(diff) == AT_BASIS_SAMPLED;
    if (!sampled) {
        hide(list, by_rate ? "change_low" : "growth_low");
        hide(list, "q_value");
    }
    add_pair(list, writer,
             (struct at_column){"miss_rate", "rate", AT_LOOK_SHARE, get_rate, .only = AT_FOR_PEOPLE,
                                .rank = 3, .long_title = sampled ? NULL : "modelled rate"});
    if (view->companion)
        add_count(list, writer, view, view->companion, AT_FOR_PEOPLE);
    add_count(list, writer, view, diff->metric->trials, AT_FOR_PAGES);
}

void at_diff_add_columns(struct at_diff_columns *columns, const struct at_diff *diff,
                         struct at_writer *writer, unsigned traits, struct at_column folded)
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
    struct at_binding binding = {CHANGE, diff, traits, NULL};
    at_columns_bind(list, change_columns, binding);
    if (folded.name)
        at_columns_add(list, folded);
    at_columns_bind(list, growth_columns, binding);
    if (basis != AT_BASIS_TRACED) {
        choose_for_people(list, writer, diff, traits & AT_IS_MATCHED);
        return;
    }
    /* Exact counts have no verdict, and people are shown how each of them changed. */
    for (size_t i = first; i < list->count; i++)
        list->items[i].title = NULL;
    for (const char *const *name = view->exact_counts; *name; name++) {
        add_count(list, writer, view, *name, AT_FOR_PEOPLE);
        /* Text is narrow, and there the old column's title says what the next two are of. */
        struct at_column *new = &list->items[list->count - 1];
        new->long_title = new->title;
        new->title = "new";
        at_columns_add(list, (struct at_column){
                                 at_writer_printf(writer, "%s_change", *name), "change",
                                 AT_LOOK_SIGNED, get_rise, .offset = CHANGE,
                                 .context = at_columns_find(view->columns, *name),
                                 .only = AT_FOR_PEOPLE, .rank = 6, .style = AT_STYLE_BOLD,
                                 .long_title = at_writer_printf(writer, "change in %s", *name)});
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
    if (at_ends_with(asked->name, "miss_rate") && !view->metrics[1].word)
        return at_column_bind(at_columns_find(change_columns, "change"),
                              (struct at_binding){.offset = CHANGE});
    return (struct at_column){asked->name, .get = get_rise, .offset = CHANGE,
                              .context = at_columns_find(view->columns, asked->name)};
}
