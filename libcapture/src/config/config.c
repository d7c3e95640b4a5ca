#include "capture/config.h"

#include "config/models.h"
#include "config/topology.h"
#include "support/embed.h"

extern const struct at_embedded at_builtin_cpu_files[];

enum {
    FORMAT_VERSION = 1
};

struct at_config {
    struct at_arena arena;
    struct at_models models;
    struct at_topology topology;
    /* Names, so that a later file can still replace the model. */
    const char *forced_by_caller, *forced_by_file;
};

/* This comes before the other keys' checks, since another version may have other keys. */
static struct at_error *check_version(const struct at_yaml_node *root)
{
    if (root->kind == AT_YAML_SCALAR || root->kind == AT_YAML_LIST)
        return at_error_with_hint(at_yaml_error(root, "not an armtrace configuration"),
                                  "a configuration file starts with 'version: %d'", FORMAT_VERSION);
    at_yaml_for_each (entry, root) {
        uint64_t version = FORMAT_VERSION;
        if (strcasecmp(entry->key, "version") == 0)
            AT_TRY(at_yaml_u64(entry, 0, UINT64_MAX, &version));
        if (version != FORMAT_VERSION)
            return at_yaml_error(entry, "this armtrace reads version %d, not %.20s", FORMAT_VERSION,
                                 entry->text);
    }
    return NULL;
}

static struct at_error *read_root(struct at_config *config, const struct at_yaml_node *root)
{
    enum {
        VERSION,
        CPU_MODELS,
        CPU_MODEL,
        CPUS,
        TRACE_UNITS,
        SINKS,
        MEMORY,
        KEYS
    };
    static const struct at_yaml_key keys[KEYS] = {
        {"version", false},     {"cpu_models", false}, {"cpu_model", false}, {"cpus", false},
        {"trace_units", false}, {"sinks", false},      {"memory", false}};
    const struct at_yaml_node *values[KEYS];
    AT_TRY(check_version(root));
    AT_TRY(at_yaml_mapping(root, keys, KEYS, values));
    if (!values[VERSION])
        return at_error_with_hint(at_yaml_error(root, "the key 'version' is missing"),
                                  "start the file with 'version: %d'", FORMAT_VERSION);
    AT_TRY(at_models_read(&config->models, &config->arena, values[CPU_MODELS]));
    if (values[CPU_MODEL]) {
        size_t index;
        AT_TRY(at_yaml_choice(values[CPU_MODEL], at_models_choices(&config->models), &index));
        config->forced_by_file = config->models.entries.items[index].name;
    }
    struct at_topology_nodes lists = {values[CPUS], values[TRACE_UNITS], values[SINKS],
                                      values[MEMORY]};
    return at_topology_read(&config->topology, &lists);
}

struct at_error *at_config_create(struct at_config **ret)
{
    AT_AUTO(at_config_destroyp) struct at_config *config = calloc(1, sizeof(*config));
    AT_TRY_ALLOC(config);
    for (const struct at_embedded *file = at_builtin_cpu_files; file->name; file++) {
        AT_AUTO(at_yaml_deinit) struct at_yaml yaml = {0};
        struct at_span bytes = {(const uint8_t *)file->data, file->size};
        AT_TRY(at_yaml_init_bytes(&yaml, bytes, file->name));
        AT_TRY(read_root(config, yaml.root));
    }
    *ret = AT_TAKE(config);
    return NULL;
}

void at_config_destroy(struct at_config *config)
{
    if (!config)
        return;
    at_models_deinit(&config->models);
    at_topology_deinit(&config->topology);
    at_arena_deinit(&config->arena);
    free(config);
}

struct at_error *at_config_load(struct at_config *config, const char *path)
{
    AT_AUTO(at_yaml_deinit) struct at_yaml yaml = {0};
    AT_TRY(at_yaml_init(&yaml, path));
    return read_root(config, yaml.root);
}

struct at_error *at_config_force_model(struct at_config *config, const char *name)
{
    size_t index;
    AT_TRY(at_choose_any_case(at_models_choices(&config->models), name, &index));
    config->forced_by_caller = config->models.entries.items[index].name;
    return NULL;
}

const struct at_cpu_model *at_config_model(const struct at_config *config, uint32_t midr)
{
    const char *forced = config->forced_by_caller ?: config->forced_by_file;
    return forced ? at_models_by_name(&config->models, forced)
                  : at_models_by_midr(&config->models, midr);
}

size_t at_config_elf_files(const struct at_config *config, const struct at_config_elf **ret)
{
    *ret = config->topology.elf_files.items;
    return config->topology.elf_files.count;
}

const struct at_topology *at_config_topology(const struct at_config *config)
{
    return &config->topology;
}
