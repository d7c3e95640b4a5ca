/* Typed access to a YAML tree. */
#include "config/yaml.h"

#include <ctype.h>
#include <inttypes.h>

#include "support/text.h"

struct at_error *at_yaml_place(const struct at_yaml_node *node, struct at_error *error)
{
    if (node->key)
        error = at_error_with_place(error, "%.60s", node->key);
    return at_error_with_place(error, "%s: line %u", node->file, node->line);
}

static struct at_error *mismatch(const struct at_yaml_node *node, const char *expected)
{
    static const char *const kinds[] = {
        [AT_YAML_EMPTY] = "nothing", [AT_YAML_LIST] = "a list", [AT_YAML_MAPPING] = "keys"};
    if (node->kind == AT_YAML_SCALAR)
        return at_yaml_error(node, "expected %s, found '%.60s'", expected, node->text);
    return at_yaml_error(node, "expected %s, found %s", expected, kinds[node->kind]);
}

struct at_error *at_choose_any_case(struct at_choices choices, const char *word, size_t *ret_index)
{
    char lower[80];
    size_t length = strnlen(word, sizeof(lower));
    for (size_t i = 0; i < length; i++)
        lower[i] = (char)tolower((unsigned char)word[i]);
    return at_choose(choices, lower, length, ret_index);
}

struct fields {
    const struct at_yaml_key *keys;
    size_t count;
    const struct at_yaml_node **values;
};

static bool is_merge(const struct at_yaml_node *entry)
{
    return strcmp(entry->key, "<<") == 0;
}

static struct at_error *find_key(const struct fields *fields, const struct at_yaml_node *entry,
                                 size_t *ret_index)
{
    for (*ret_index = 0; *ret_index < fields->count; ++*ret_index) {
        if (strcasecmp(fields->keys[*ret_index].name, entry->key) == 0)
            return NULL;
    }
    struct at_choices choices = {"key", fields->keys, fields->count, sizeof(*fields->keys)};
    struct at_error *error = at_choose_any_case(choices, entry->key, ret_index);
    return error ? at_error_with_place(error, "%s: line %u", entry->file, entry->line) : NULL;
}

static struct at_error *check_not_repeated(const struct at_yaml_node *mapping,
                                           const struct at_yaml_node *entry)
{
    for (const struct at_yaml_node *other = mapping->first; other != entry; other = other->next) {
        if (strcasecmp(other->key, entry->key) == 0)
            return at_yaml_error(entry, "the key is already on line %u", other->line);
    }
    return NULL;
}

static struct at_error *collect(const struct fields *fields, const struct at_yaml_node *node);

static struct at_error *collect_merged(const struct fields *fields, const struct at_yaml_node *node)
{
    if (node->kind != AT_YAML_LIST)
        return collect(fields, node);
    for (const struct at_yaml_node *item = node->first; item; item = item->next)
        AT_TRY(collect(fields, item));
    return NULL;
}

/* The first value found wins, so a mapping's own keys are taken before those that it merges. */
static struct at_error *collect(const struct fields *fields, const struct at_yaml_node *node)
{
    if (node->kind != AT_YAML_MAPPING && node->kind != AT_YAML_EMPTY)
        return mismatch(node, "'key: value' pairs");
    const struct at_yaml_node *merge = NULL;
    for (const struct at_yaml_node *entry = node->first; entry; entry = entry->next) {
        AT_TRY(check_not_repeated(node, entry));
        if (is_merge(entry)) {
            merge = entry;
            continue;
        }
        size_t index;
        AT_TRY(find_key(fields, entry, &index));
        if (!fields->values[index])
            fields->values[index] = entry;
    }
    return merge ? collect_merged(fields, merge) : NULL;
}

struct at_error *at_yaml_mapping(const struct at_yaml_node *node, const struct at_yaml_key *keys,
                                 size_t count, const struct at_yaml_node **ret_values)
{
    for (size_t i = 0; i < count; i++)
        ret_values[i] = NULL;
    AT_TRY(collect(&(struct fields){keys, count, ret_values}, node));
    for (size_t i = 0; i < count; i++) {
        if (keys[i].required && !ret_values[i])
            return at_yaml_error(node, "the key '%s' is missing", keys[i].name);
    }
    return NULL;
}

struct at_error *at_yaml_list(const struct at_yaml_node *node, size_t limit)
{
    if (!node || node->kind == AT_YAML_EMPTY)
        return NULL;
    if (node->kind != AT_YAML_LIST)
        return at_error_with_hint(mismatch(node, "a list"), "start each item with '- '");
    if (node->count > limit)
        return at_yaml_error(node, "%zu items, where the limit is %zu", node->count, limit);
    return NULL;
}

struct at_error *at_yaml_u64(const struct at_yaml_node *node, uint64_t low, uint64_t high,
                             uint64_t *ret)
{
    if (!node)
        return NULL;
    uint64_t value;
    if (node->kind != AT_YAML_SCALAR || !at_parse_u64(node->text, &value))
        return at_error_with_hint(mismatch(node, "a number"), "write it in decimal, or 0x and hex");
    if (value >= low && value <= high) {
        *ret = value;
        return NULL;
    }
    if (strpbrk(node->text, "xX"))
        return at_yaml_error(node, "%#" PRIx64 " is outside %#" PRIx64 " to %#" PRIx64, value, low,
                             high);
    return at_yaml_error(node, "%" PRIu64 " is outside %" PRIu64 " to %" PRIu64, value, low, high);
}

struct at_error *at_yaml_bool(const struct at_yaml_node *node, bool *ret)
{
    static const char *const spellings[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    if (!node)
        return NULL;
    for (size_t i = 0; node->kind == AT_YAML_SCALAR && i < AT_COUNT(spellings); i++) {
        if (strcasecmp(node->text, spellings[i]) == 0) {
            *ret = i % 2;
            return NULL;
        }
    }
    return mismatch(node, "true or false");
}

struct at_error *at_yaml_string(const struct at_yaml_node *node, const char **ret)
{
    if (!node)
        return NULL;
    if (node->kind != AT_YAML_SCALAR)
        return mismatch(node, "text");
    *ret = node->text;
    return NULL;
}

struct at_error *at_yaml_choice(const struct at_yaml_node *node, struct at_choices choices,
                                size_t *ret_index)
{
    if (!node)
        return NULL;
    if (node->kind != AT_YAML_SCALAR)
        return mismatch(node, "a word");
    struct at_error *error = at_choose_any_case(choices, node->text, ret_index);
    return error ? at_yaml_place(node, error) : NULL;
}
