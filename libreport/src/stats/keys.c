#include "report/keys.h"

#include "support/choice.h"

enum {
    FIRST_KEY_RANK = 100 /* people see the keys after a view's own columns */
};

void at_keys_add(struct at_keys *keys, unsigned set)
{
    for (enum at_dimension dimension = 0; dimension < AT_DIMENSIONS; dimension++) {
        if (!(set & ~keys->set & 1U << dimension))
            continue;
        /* What was accessed comes ahead of the code that accessed it. */
        size_t place = keys->count++;
        bool leads = at_dimensions[dimension].scope == AT_OF_ACCESS;
        for (; leads && place && keys->order[place - 1] > dimension; place--)
            keys->order[place] = keys->order[place - 1];
        keys->order[place] = dimension;
    }
    keys->set |= set;
}

const char *at_keys_word(enum at_dimension dimension, unsigned scopes)
{
    if (!(scopes & 1U << at_dimensions[dimension].scope))
        return NULL;
    bool is_branch = dimension == AT_DIM_ADDRESS && scopes & 1U << AT_OF_BRANCH;
    return is_branch ? "branch" : at_dimensions[dimension].word;
}

struct at_error *at_keys_parse(struct at_keys *keys, unsigned scopes, const char *list)
{
    const char *choices[AT_DIMENSIONS];
    for (enum at_dimension dimension = 0; dimension < AT_DIMENSIONS; dimension++)
        choices[dimension] = at_keys_word(dimension, scopes);
    do {
        size_t length = strcspn(list, ","), index;
        AT_TRY(at_choose(AT_CHOICES("key", choices), list, length, &index));
        at_keys_add(keys, 1U << index | at_dimensions[index].with);
        /* A branch is an instruction together with its kind. */
        if (index == AT_DIM_ADDRESS && scopes & 1U << AT_OF_BRANCH)
            at_keys_add(keys, AT_DIM(KIND));
        list += length;
    } while (*list++);
    return NULL;
}

static struct at_value get_line(const struct at_cell_ref *cell)
{
    return at_nonzero(at_load32(cell->item));
}

static struct at_value get_kind(const struct at_cell_ref *cell)
{
    return at_text(at_kind_name(*(const enum at_kind *)cell->item));
}

static struct at_column column_of(enum at_dimension dimension)
{
    static const struct at_column types[] = {
        [AT_DIM_IS_NAME] = {.look = AT_LOOK_NAME, .type = AT_TYPE_TEXT},
        [AT_DIM_IS_ID] = {.look = AT_LOOK_ID, .type = AT_TYPE_COUNT},
        [AT_DIM_IS_LINE] = {.look = AT_LOOK_ID, .get = get_line},
        [AT_DIM_IS_ADDRESS] = {.look = AT_LOOK_HEX, .type = AT_TYPE_ADDRESS},
        [AT_DIM_IS_TIME] = {.look = AT_LOOK_DURATION, .type = AT_TYPE_TIME},
        [AT_DIM_IS_KIND] = {.look = AT_LOOK_WORD, .get = get_kind},
    };
    static const char *const partners[AT_DIMENSIONS] = {
        [AT_DIM_DSO] = AT_BUILD_QUALIFIER,
        [AT_DIM_SYMBOL] = AT_FUNCTION_QUALIFIER,
        [AT_DIM_FILE] = "line",
        [AT_DIM_OUTER_FILE] = "outer_line",
        [AT_DIM_OWN_FILE] = "own_line",
    };
    const struct at_dimension_info *info = &at_dimensions[dimension];
    struct at_column column = types[info->type];
    column.name = info->name;
    column.title = info->title;
    column.offset = info->offset;
    column.size = info->size;
    column.rank = FIRST_KEY_RANK + info->rank;
    column.is_key = column.sorts = true;
    column.partner = partners[dimension];
    if (dimension == AT_DIM_SYMBOL || dimension == AT_DIM_TYPE)
        column.look = AT_LOOK_FUNCTION;
    if (dimension == AT_DIM_FILE)
        column.stand_in = AT_NEAR_LINE;
    /* A page needs it to link a row to its function's code. */
    if (dimension == AT_DIM_FUNCTION_ADDRESS)
        column.only = AT_FOR_SCRIPTS | AT_FOR_PAGES;
    return column;
}

void at_keys_add_columns(struct at_columns *list, struct at_keys keys, size_t offset)
{
    const unsigned sources = AT_DIM(FILE) | AT_DIM(OUTER_FILE) | AT_DIM(OWN_FILE);
    bool is_crowded = keys.set & AT_DIM(SYMBOL) || __builtin_popcount(keys.set & sources) > 1;
    for (const enum at_dimension *key = keys.order; key < keys.order + keys.count; key++) {
        struct at_column *column = at_columns_add(list, column_of(*key));
        column->offset += offset;
        bool is_source = sources & 1U << *key;
        if (!is_crowded || (!is_source && *key != AT_DIM_DSO))
            continue;
        /* Beside a function or another path, folders add little, and a column of dashes nothing. */
        column->look = AT_LOOK_FILE_NAME;
        column->optional = is_source;
        column->style = *key == AT_DIM_DSO ? AT_STYLE_DIM : AT_STYLE_PLAIN;
    }
}
