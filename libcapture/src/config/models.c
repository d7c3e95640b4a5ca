#include "config/models.h"

#include <ctype.h>
#include <stdio.h>

enum {
    MAX_ITEMS = 1024, /* of any list; they are searched linearly */
    MAX_NAME = 32,
    LAST_REVISION = 0xff,
};

static const uint32_t midr_mask = 0xff0ffff0;
static const uint64_t architectural_events = 0x00ff0fff;

struct model_reader {
    struct at_models *models;
    struct at_arena *arena;
    size_t first; /* of the entries from this file */
};

void at_models_deinit(struct at_models *models)
{
    at_vector_deinit(&models->entries);
}

struct at_choices at_models_choices(const struct at_models *models)
{
    return (struct at_choices){"CPU model", models->entries.items, models->entries.count,
                               sizeof(struct at_model_entry)};
}

const struct at_cpu_model *at_models_by_name(const struct at_models *models, const char *name)
{
    at_vector_for_each (entry, &models->entries) {
        if (entry->name && strcmp(entry->name, name) == 0)
            return entry->model;
    }
    return NULL;
}

const struct at_cpu_model *at_models_by_midr(const struct at_models *models, uint32_t midr)
{
    for (size_t i = models->entries.count; i-- > 0;) {
        const struct at_model_entry *entry = &models->entries.items[i];
        if (entry->name && entry->model->midr == (midr & midr_mask))
            return entry->model;
    }
    return NULL;
}

static struct at_error *read_text(struct model_reader *reader, const struct at_yaml_node *node,
                                  const char **ret)
{
    const char *text;
    AT_TRY(at_yaml_string(node, &text));
    *ret = at_arena_string(reader->arena, text, strlen(text));
    return *ret ? NULL : at_error_no_memory();
}

/* Names are printed between spaces and commas, so they hold neither. `fold` sets their case. */
static struct at_error *read_name(struct model_reader *reader, const struct at_yaml_node *node,
                                  int (*fold)(int), const char **ret)
{
    const char *text;
    AT_TRY(at_yaml_string(node, &text));
    size_t length = strlen(text);
    char *name = at_arena_string(reader->arena, text, length);
    AT_TRY_ALLOC(name);
    for (size_t i = 0; i < length; i++) {
        if (i == MAX_NAME || !(isalnum((unsigned char)name[i]) || strchr("-_.", name[i])))
            return at_error_with_hint(at_yaml_error(node, "'%.60s' cannot be a name", text),
                                      "use up to %d letters, digits, '-', '_' and '.'", MAX_NAME);
        name[i] = (char)fold((unsigned char)name[i]);
    }
    *ret = name;
    return NULL;
}

static struct at_error *read_reference(struct model_reader *reader, const struct at_yaml_node *node,
                                       const struct at_cpu_model **ret)
{
    size_t index;
    AT_TRY(at_yaml_choice(node, at_models_choices(reader->models), &index));
    *ret = reader->models->entries.items[index].model;
    return NULL;
}

static struct at_error *read_midr(const struct at_yaml_node *node, uint32_t *ret)
{
    enum {
        IMPLEMENTER,
        PART,
        KEYS
    };
    static const struct at_yaml_key keys[KEYS] = {{"implementer", true}, {"part", true}};
    uint64_t midr, implementer, part;
    if (node->kind == AT_YAML_SCALAR) {
        AT_TRY(at_yaml_u64(node, 1 << 24, UINT32_MAX, &midr));
        *ret = (uint32_t)midr & midr_mask;
        return NULL;
    }
    const struct at_yaml_node *values[KEYS];
    AT_TRY(at_yaml_mapping(node, keys, KEYS, values));
    AT_TRY(at_yaml_u64(values[IMPLEMENTER], 0, 0xff, &implementer));
    AT_TRY(at_yaml_u64(values[PART], 0, 0xfff, &part));
    *ret = (uint32_t)(implementer << 24 | 0xf << 16 | part << 4);
    return NULL;
}

static struct at_error *read_source(struct model_reader *reader, const struct at_yaml_node *node,
                                    const struct at_cpu_model *model, struct at_data_source *ret)
{
    enum {
        CODE,
        NAME,
        LEVEL,
        MODIFIED,
        KEYS
    };
    static const struct at_yaml_key keys[KEYS] = {
        {"code", true}, {"name", true}, {"level", false}, {"modified", false}};
    static const char *const levels[] = {
        [AT_LEVEL_UNKNOWN] = "unknown", [AT_LEVEL_L1] = "l1",     [AT_LEVEL_L2] = "l2",
        [AT_LEVEL_L3] = "l3",           [AT_LEVEL_PEER] = "peer", [AT_LEVEL_REMOTE] = "remote",
        [AT_LEVEL_DRAM] = "dram",       [AT_LEVEL_IO] = "io"};
    const struct at_yaml_node *values[KEYS];
    AT_TRY(at_yaml_mapping(node, keys, KEYS, values));
    AT_TRY(at_yaml_u64(values[CODE], 0, UINT64_MAX, &ret->code));
    if (at_cpu_model_source(model, ret->code))
        return at_yaml_error(values[CODE], "%s is listed twice", values[CODE]->text);
    AT_TRY(read_name(reader, values[NAME], tolower, &ret->name));
    size_t level = AT_LEVEL_UNKNOWN;
    AT_TRY(at_yaml_choice(values[LEVEL], AT_CHOICES("level", levels), &level));
    ret->level = (enum at_memory_level)level;
    return at_yaml_bool(values[MODIFIED], &ret->modified);
}

/* A list, or the name of the model whose list it shares. */
static struct at_error *read_sources(struct model_reader *reader, const struct at_yaml_node *node,
                                     struct at_cpu_model *model)
{
    if (node->kind == AT_YAML_SCALAR) {
        const struct at_cpu_model *other;
        AT_TRY(read_reference(reader, node, &other));
        model->sources = other->sources;
        model->source_count = other->source_count;
        return NULL;
    }
    AT_TRY(at_yaml_list(node, MAX_ITEMS));
    struct at_data_source *sources = at_arena_alloc(reader->arena, node->count * sizeof(*sources));
    AT_TRY_ALLOC(sources);
    model->sources = sources;
    model->source_count = 0;
    at_yaml_for_each (item, node) {
        AT_TRY(read_source(reader, item, model, &sources[model->source_count]));
        model->source_count++;
    }
    return NULL;
}

static struct at_error *read_event(struct model_reader *reader, const struct at_yaml_node *node,
                                   struct at_cpu_model *model)
{
    enum {
        BIT,
        NAME,
        KEYS
    };
    static const struct at_yaml_key keys[KEYS] = {{"bit", true}, {"name", true}};
    const struct at_yaml_node *values[KEYS];
    AT_TRY(at_yaml_mapping(node, keys, KEYS, values));
    uint64_t bit;
    AT_TRY(at_yaml_u64(values[BIT], 0, AT_COUNT(model->event_names) - 1, &bit));
    if (architectural_events >> bit & 1)
        return at_error_with_hint(
            at_yaml_error(values[BIT],
                          "event %u is defined by the architecture, so a model cannot name it",
                          (unsigned)bit),
            "a model may name bits 12 to 15 and 24 to 63");
    if (model->event_names[bit])
        return at_yaml_error(values[BIT], "%u is listed twice", (unsigned)bit);
    return read_name(reader, values[NAME], toupper, &model->event_names[bit]);
}

static struct at_error *read_events(struct model_reader *reader, const struct at_yaml_node *node,
                                    struct at_cpu_model *model)
{
    AT_TRY(at_yaml_list(node, MAX_ITEMS));
    memset(model->event_names, 0, sizeof(model->event_names));
    at_yaml_for_each (item, node)
        AT_TRY(read_event(reader, item, model));
    return NULL;
}

static struct at_error *read_revision(const struct at_yaml_node *node, unsigned *ret)
{
    if (!node)
        return NULL;
    const char *text;
    AT_TRY(at_yaml_string(node, &text));
    unsigned variant, revision;
    int end = 0;
    /* NOLINTNEXTLINE(cert-err34-c): two digits cannot overflow. */
    if (sscanf(text, "%*1[rR]%2u%*1[pP]%2u%n", &variant, &revision, &end) != 2 || text[end] ||
        variant > 15 || revision > 15)
        return at_yaml_error(node, "expected a revision such as r4p1, found '%.60s'", text);
    *ret = 16 * variant + revision;
    return NULL;
}

static struct at_error *read_erratum(struct model_reader *reader, const struct at_yaml_node *node,
                                     struct at_erratum *ret)
{
    enum {
        ID,
        SUMMARY,
        SINCE,
        FIXED_IN,
        KEYS
    };
    static const struct at_yaml_key keys[KEYS] = {
        {"id", true}, {"summary", true}, {"since", false}, {"fixed_in", false}};
    const struct at_yaml_node *values[KEYS];
    AT_TRY(at_yaml_mapping(node, keys, KEYS, values));
    AT_TRY(read_text(reader, values[ID], &ret->id));
    AT_TRY(read_text(reader, values[SUMMARY], &ret->summary));
    unsigned fixed = LAST_REVISION + 1;
    AT_TRY(read_revision(values[SINCE], &ret->first_revision));
    AT_TRY(read_revision(values[FIXED_IN], &fixed));
    if (fixed <= ret->first_revision)
        return at_yaml_error(values[FIXED_IN], "must be later than r%up%u",
                             ret->first_revision / 16, ret->first_revision % 16);
    ret->last_revision = fixed - 1;
    return NULL;
}

static struct at_error *read_errata(struct model_reader *reader, const struct at_yaml_node *node,
                                    struct at_cpu_model *model)
{
    AT_TRY(at_yaml_list(node, MAX_ITEMS));
    struct at_erratum *errata = at_arena_alloc(reader->arena, node->count * sizeof(*errata));
    AT_TRY_ALLOC(errata);
    model->errata = errata;
    model->erratum_count = node->count;
    at_yaml_for_each (item, node)
        AT_TRY(read_erratum(reader, item, errata++));
    return NULL;
}

static struct at_error *read_model(struct model_reader *reader, const struct at_yaml_node *node,
                                   struct at_cpu_model *model)
{
    enum {
        NAME,
        BASED_ON,
        DESCRIPTION,
        MIDR,
        COUNTER_BITS,
        SOURCES,
        EVENTS,
        ERRATA,
        KEYS
    };
    static const struct at_yaml_key keys[KEYS] = {
        {"name", true},          {"based_on", false}, {"description", false}, {"midr", false},
        {"counter_bits", false}, {"sources", false},  {"events", false},      {"errata", false}};
    const struct at_yaml_node *values[KEYS];
    AT_TRY(at_yaml_mapping(node, keys, KEYS, values));

    const struct at_cpu_model *base = NULL;
    if (values[BASED_ON]) {
        AT_TRY(read_reference(reader, values[BASED_ON], &base));
        *model = *base;
    } else if (!values[MIDR]) {
        return at_error_with_hint(at_yaml_error(node, "the key 'midr' is missing"),
                                  "add it, or 'based_on' to change an existing model");
    }
    AT_TRY(read_name(reader, values[NAME], tolower, &model->name));
    if (values[MIDR])
        AT_TRY(read_midr(values[MIDR], &model->midr));
    if (!base || base->midr != model->midr)
        model->description = model->name;
    if (values[DESCRIPTION] && values[DESCRIPTION]->kind != AT_YAML_EMPTY)
        AT_TRY(read_text(reader, values[DESCRIPTION], &model->description));
    uint64_t bits = model->counter_bits;
    AT_TRY(at_yaml_u64(values[COUNTER_BITS], 1, 16, &bits));
    model->counter_bits = (unsigned)bits;
    if (values[SOURCES])
        AT_TRY(read_sources(reader, values[SOURCES], model));
    if (values[EVENTS])
        AT_TRY(read_events(reader, values[EVENTS], model));
    return values[ERRATA] ? read_errata(reader, values[ERRATA], model) : NULL;
}

/* A model replaces one of an earlier file. Within one file, a clash is a mistake. */
static struct at_error *add_model(struct model_reader *reader, const struct at_yaml_node *node,
                                  const struct at_cpu_model *model)
{
    for (size_t i = 0; i < reader->models->entries.count; i++) {
        struct at_model_entry *entry = &reader->models->entries.items[i];
        bool same_name = entry->name && strcmp(entry->name, model->name) == 0;
        if (i >= reader->first && same_name)
            return at_yaml_error(node, "the name '%s' is used twice", model->name);
        if (i >= reader->first && entry->model->midr == model->midr)
            return at_yaml_error(node, "'%s' has the same midr as '%s'", model->name, entry->name);
        if (same_name)
            entry->name = NULL;
    }
    struct at_model_entry entry = {model->name, model};
    AT_TRY_ALLOC(at_vector_push(&reader->models->entries, entry));
    return NULL;
}

struct at_error *at_models_read(struct at_models *models, struct at_arena *arena,
                                const struct at_yaml_node *list)
{
    struct model_reader reader = {models, arena, models->entries.count};
    AT_TRY(at_yaml_list(list, MAX_ITEMS));
    at_yaml_for_each (item, list) {
        struct at_cpu_model *model = at_arena_alloc(arena, sizeof(*model));
        AT_TRY_ALLOC(model);
        AT_TRY(read_model(&reader, item, model));
        AT_TRY(add_model(&reader, item, model));
    }
    return NULL;
}
