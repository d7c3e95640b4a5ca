#include "report/keys.h"

#include <inttypes.h>

#include "support/choice.h"
#include "support/text.h"

#define COLUMN(name) (1U << AT_COLUMN_##name)

static const struct {
    const char *word;
    unsigned columns;
} words[] = {
    [AT_WORD_BRANCH] = {"branch", COLUMN(DSO) | COLUMN(BUILD_ID) | COLUMN(SYMBOL) |
                                      COLUMN(ADDRESS) | COLUMN(FILE) | COLUMN(LINE) | COLUMN(KIND)},
    [AT_WORD_LINE] = {"line", COLUMN(FILE) | COLUMN(LINE)},
    [AT_WORD_FUNCTION] = {"function", COLUMN(DSO) | COLUMN(BUILD_ID) | COLUMN(SYMBOL)},
    [AT_WORD_FILE] = {"file", COLUMN(FILE)},
    [AT_WORD_DSO] = {"dso", COLUMN(DSO) | COLUMN(BUILD_ID)},
    [AT_WORD_KIND] = {"kind", COLUMN(KIND)},
    [AT_WORD_CPU] = {"cpu", COLUMN(CPU)},
    [AT_WORD_PID] = {"pid", COLUMN(PID)},
    [AT_WORD_TID] = {"tid", COLUMN(TID)},
    [AT_WORD_COMM] = {"comm", COLUMN(COMM)},
    [AT_WORD_EL] = {"el", COLUMN(EL)},
    [AT_WORD_TIME] = {NULL, COLUMN(TIME)}, /* it needs a length, so --interval adds it */
    [AT_WORD_INSTRUCTION] = {NULL, COLUMN(DSO) | COLUMN(BUILD_ID) | COLUMN(SYMBOL) |
                                       COLUMN(ADDRESS) | COLUMN(FILE) |
                                       COLUMN(LINE)}, /* the memory view's */
};

struct column {
    const char *name;
    size_t offset, size; /* in struct at_key */
    unsigned split;
    enum at_detail detail;
};

#define MEMBER(name) #name, offsetof(struct at_key, name), sizeof(((struct at_key *)NULL)->name)

static const struct column columns[AT_COLUMNS] = {
    [AT_COLUMN_DSO] = {MEMBER(dso), 0, AT_DETAIL_FUNCTION},
    [AT_COLUMN_BUILD_ID] = {MEMBER(build_id), 0, AT_DETAIL_FUNCTION},
    [AT_COLUMN_SYMBOL] = {MEMBER(symbol), 0, AT_DETAIL_FUNCTION},
    [AT_COLUMN_ADDRESS] = {MEMBER(address), 0, AT_DETAIL_FUNCTION},
    [AT_COLUMN_FILE] = {MEMBER(file), 0, AT_DETAIL_LINE},
    [AT_COLUMN_LINE] = {MEMBER(line), 0, AT_DETAIL_LINE},
    [AT_COLUMN_KIND] = {MEMBER(kind), 0, AT_DETAIL_FUNCTION},
    [AT_COLUMN_CPU] = {MEMBER(cpu), AT_DIM(CPU), AT_DETAIL_NONE},
    [AT_COLUMN_PID] = {MEMBER(pid), AT_DIM(PID), AT_DETAIL_NONE},
    [AT_COLUMN_TID] = {MEMBER(tid), AT_DIM(TID), AT_DETAIL_NONE},
    [AT_COLUMN_COMM] = {MEMBER(comm), AT_DIM(COMM), AT_DETAIL_NONE},
    [AT_COLUMN_EL] = {MEMBER(el), AT_DIM(EL), AT_DETAIL_NONE},
    [AT_COLUMN_TIME] = {MEMBER(time), AT_DIM(TIME), AT_DETAIL_NONE},
};

void at_keys_add(struct at_keys *keys, enum at_by by)
{
    for (enum at_column column = 0; column < AT_COLUMNS; column++) {
        if (words[by].columns >> column & 1 && !at_keys_have(keys, column))
            keys->columns[keys->count++] = column;
    }
    keys->mask |= words[by].columns;
}

struct at_error *at_keys_parse(struct at_keys *keys, const char *list)
{
    do {
        size_t length = strcspn(list, ","), by;
        AT_TRY(at_choose(AT_CHOICES("key", words), list, length, &by));
        at_keys_add(keys, (enum at_by)by);
        list += length;
    } while (*list++);
    return NULL;
}

const char *at_column_name(enum at_column column)
{
    return columns[column].name;
}

unsigned at_keys_splits(const struct at_keys *keys)
{
    unsigned splits = 0;
    for (size_t i = 0; i < keys->count; i++)
        splits |= columns[keys->columns[i]].split;
    return splits;
}

enum at_detail at_keys_detail(const struct at_keys *keys)
{
    enum at_detail detail = AT_DETAIL_NONE;
    for (size_t i = 0; i < keys->count; i++)
        detail = AT_MAX(detail, columns[keys->columns[i]].detail);
    return detail;
}

struct at_key at_keys_project(const struct at_key *key, const struct at_keys *keys)
{
    struct at_key result = AT_UNKNOWN_KEY;
    /* Unrolled, each copy has a known size. */
#pragma GCC unroll 16
    for (enum at_column i = 0; i < AT_COLUMNS; i++) {
        if (at_keys_have(keys, i))
            memcpy((char *)&result + columns[i].offset, (const char *)key + columns[i].offset,
                   columns[i].size);
    }
    return result;
}

struct at_value at_key_value(const struct at_key *key, enum at_column column)
{
    switch (column) {
    case AT_COLUMN_DSO:
        return at_text(key->dso);
    case AT_COLUMN_BUILD_ID:
        return at_text(key->build_id);
    case AT_COLUMN_SYMBOL:
        return at_text(key->symbol);
    case AT_COLUMN_ADDRESS:
        return at_number_if(key->address != AT_NO_ADDRESS, AT_TYPE_ADDRESS, key->address);
    case AT_COLUMN_FILE:
        return at_text(key->file);
    case AT_COLUMN_LINE:
        return at_nonzero(key->line);
    case AT_COLUMN_KIND:
        return at_text(at_kind_name(key->kind));
    case AT_COLUMN_CPU:
        return at_id(key->cpu);
    case AT_COLUMN_PID:
        return at_id(key->pid);
    case AT_COLUMN_TID:
        return at_id(key->tid);
    case AT_COLUMN_COMM:
        return at_text(key->comm);
    case AT_COLUMN_EL:
        return at_id(key->el);
    case AT_COLUMN_TIME:
        return at_number_if(key->time != AT_TIME_UNKNOWN, AT_TYPE_TIME, key->time);
    default:
        return AT_UNKNOWN;
    }
}

int at_key_compare_column(const struct at_key *a, const struct at_key *b, enum at_column column)
{
    struct at_value left = at_key_value(a, column), right = at_key_value(b, column);
    if (left.type == AT_TYPE_UNKNOWN || right.type == AT_TYPE_UNKNOWN)
        return AT_COMPARE(right.type, left.type);
    return left.type == AT_TYPE_TEXT ? at_compare_strings(left.text, right.text)
                                     : AT_COMPARE(left.number, right.number);
}

int at_key_compare(const struct at_key *a, const struct at_key *b, const struct at_keys *keys)
{
    int order = 0;
    for (size_t i = 0; !order && i < keys->count; i++)
        order = at_key_compare_column(a, b, keys->columns[i]);
    return order;
}

void at_key_add_to_row(struct at_row *row, const struct at_key *key, const struct at_keys *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        at_row_add(row, at_column_name(keys->columns[i]), at_key_value(key, keys->columns[i]));
}

/* In text, the columns that say most come first. */
static const struct {
    const char *title;
    enum at_column column;
    enum at_alignment alignment;
} text_columns[] = {
    {"time", AT_COLUMN_TIME, AT_ALIGN_RIGHT},      {"cpu", AT_COLUMN_CPU, AT_ALIGN_RIGHT},
    {"el", AT_COLUMN_EL, AT_ALIGN_RIGHT},          {"pid", AT_COLUMN_PID, AT_ALIGN_RIGHT},
    {"tid", AT_COLUMN_TID, AT_ALIGN_RIGHT},        {"command", AT_COLUMN_COMM, AT_ALIGN_NAME},
    {"function", AT_COLUMN_SYMBOL, AT_ALIGN_NAME}, {"source", AT_COLUMN_FILE, AT_ALIGN_NAME},
    {"kind", AT_COLUMN_KIND, AT_ALIGN_LEFT},       {"address", AT_COLUMN_ADDRESS, AT_ALIGN_RIGHT},
    {"binary", AT_COLUMN_DSO, AT_ALIGN_NAME},
};

struct at_keys at_keys_to_show(const struct at_keys *keys, bool has_source)
{
    struct at_keys shown = *keys;
    if (!has_source && at_keys_have(keys, AT_COLUMN_SYMBOL))
        shown.mask &= ~(1U << AT_COLUMN_FILE);
    return shown;
}

void at_keys_add_columns(struct at_table *table, const struct at_keys *keys)
{
    for (size_t i = 0; i < AT_COUNT(text_columns); i++) {
        if (at_keys_have(keys, text_columns[i].column))
            at_table_column(table, text_columns[i].title, text_columns[i].alignment);
    }
}

static void add_cell(struct at_table *table, const struct at_key *key, const struct at_keys *keys,
                     enum at_column column)
{
    /* Beside a function's name, the folders of a path add little. */
    bool brief = at_keys_have(keys, AT_COLUMN_SYMBOL);
    if (column == AT_COLUMN_FILE && key->file && key->line)
        at_table_printf(table, AT_STYLE_PLAIN, "%s:%" PRIu32,
                        brief ? at_basename(key->file) : key->file, key->line);
    else if (column == AT_COLUMN_DSO && key->dso && brief)
        at_table_cell(table, AT_STYLE_DIM, at_basename(key->dso));
    else
        at_table_value(table, AT_STYLE_PLAIN, at_key_value(key, column));
}

void at_key_add_cells(struct at_table *table, const struct at_key *key, const struct at_keys *keys)
{
    for (size_t i = 0; i < AT_COUNT(text_columns); i++) {
        if (at_keys_have(keys, text_columns[i].column))
            add_cell(table, key, keys, text_columns[i].column);
    }
}
