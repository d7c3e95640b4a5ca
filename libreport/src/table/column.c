#include "report/column.h"

#include "support/text.h"
#include "support/vector.h"

struct at_column *at_columns_add(struct at_columns *list, struct at_column column)
{
    list->count = AT_MIN(list->count + 1, AT_MOST_COLUMNS);
    list->items[list->count - 1] = column;
    return &list->items[list->count - 1];
}

struct at_column at_column_bind(const struct at_column *column, struct at_binding binding)
{
    struct at_column bound = *column;
    bound.offset += binding.offset;
    bound.context = binding.context ?: column->context;
    bound.applies = binding.applies ?: column->applies;
    return bound;
}

void at_columns_bind(struct at_columns *list, const struct at_column *table,
                     struct at_binding binding)
{
    at_columns_for_each (column, table) {
        if (!(column->needs & ~binding.traits))
            at_columns_add(list, at_column_bind(column, binding));
    }
}

const struct at_column *at_columns_find(const struct at_column *list, const char *name)
{
    at_columns_for_each (column, list) {
        if (name && at_compare_strings(column->name, name) == 0)
            return column;
    }
    return NULL;
}

void at_columns_pick(struct at_columns *list, const struct at_column *table,
                     const char *const *names)
{
    at_columns_for_each (column, table) {
        struct at_column *copy = at_columns_add(list, *column);
        for (copy->rank = 0; names[copy->rank]; copy->rank++) {
            if (strcmp(names[copy->rank], column->name) == 0)
                break;
        }
        if (!names[copy->rank])
            copy->only = AT_FOR_SCRIPTS;
    }
}

bool at_column_is_for(const struct at_column *column, enum at_audience audience)
{
    if (column->only && !(column->only & audience))
        return false;
    return audience == AT_FOR_SCRIPTS ? column->name != NULL : column->title != NULL;
}

struct at_value at_column_sort_value(const struct at_column *column, const void *row)
{
    struct at_cell_ref cell = at_column_cell(column, row);
    return column->sort_by ? column->sort_by(&cell) : at_column_value(column, row, NULL);
}

enum at_style at_column_style(const struct at_column *column, const void *row)
{
    struct at_cell_ref cell = at_column_cell(column, row);
    return column->style_of ? column->style_of(&cell) : column->style;
}

int at_column_compare(const struct at_column *column, const void *a, const void *b)
{
    struct at_value left = at_column_sort_value(column, a);
    struct at_value right = at_column_sort_value(column, b);
    if (left.type == AT_TYPE_UNKNOWN || right.type == AT_TYPE_UNKNOWN)
        return AT_COMPARE(left.type == AT_TYPE_UNKNOWN, right.type == AT_TYPE_UNKNOWN);
    int order = AT_COMPARE(left.number, right.number);
    if (left.type == AT_TYPE_TEXT)
        order = at_compare_strings(left.text, right.text);
    else if (left.type == AT_TYPE_REAL)
        order = AT_COMPARE(left.real, right.real);
    return column->is_key ? order : -order;
}

int at_columns_compare(const struct at_column *list, const void *a, const void *b)
{
    at_columns_for_each (column, list) {
        /* Most keys that are compared are equal, which their bytes tell at once. */
        const char *left = (const char *)a + column->offset,
                   *right = (const char *)b + column->offset;
        if (column->size == sizeof(uint64_t) && at_load64(left) == at_load64(right))
            continue;
        int order = at_column_compare(column, a, b);
        if (order)
            return order;
    }
    return 0;
}

struct at_value at_get_object(const struct at_cell_ref *cell)
{
    return at_object(cell->item);
}

struct at_value at_get_vector(const struct at_cell_ref *cell)
{
    AT_VECTOR(char) vector;
    memcpy(&vector, cell->item, sizeof(vector));
    return at_list(vector.items, vector.count);
}
