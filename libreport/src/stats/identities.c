#include "stats/identities.h"

#include <jansson.h>

static struct at_value get_identity(const struct at_cell_ref *cell)
{
    const struct at_key *key = cell->row;
    char *text = at_buffer_reserve(cell->scratch, AT_IDENTITY_TEXT);
    if (!text || key->address == AT_NO_ADDRESS)
        return AT_UNKNOWN;
    struct at_identity identity = {0};
    struct at_error *error = at_builds_identify((void *)cell->column->context, key, &identity);
    cell->scratch->failed |= error != NULL;
    at_error_destroy(error);
    return at_text(at_identity_format(&identity, text));
}

void at_identities_add_columns(struct at_columns *list, struct at_stats *stats)
{
    at_columns_add(list,
                   (struct at_column){"identity", .get = get_identity, .context = &stats->builds});
}

struct at_error *at_identities_write(struct at_stats *stats, struct at_writer *writer)
{
    (void)stats, (void)writer;
    return NULL;
}

struct at_error *at_identities_read(struct at_stats *stats, const json_t *report)
{
    (void)stats, (void)report;
    return NULL;
}

struct at_error *at_identities_read_row(struct at_stats *stats, const json_t *row,
                                        const struct at_key *key)
{
    const char *text = json_string_value(json_object_get(row, "identity"));
    struct at_identity identity = {.function = key->symbol ? at_function_hash(key->symbol) : 0,
                                   .offset = key->address,
                                   .naming = key->symbol ? AT_NAMES_SOME : AT_NAMES_NONE};
    if (text && !at_identity_parse(text, &identity))
        return at_error_create("'identity' is damaged, or from a newer armtrace");
    AT_TRY(at_builds_add(&stats->builds, key, NULL));
    return at_builds_remember(&stats->builds, key, &identity);
}
