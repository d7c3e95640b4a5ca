#include "config/topology.h"

#include "storage.h"
#include "support/text.h"

enum {
    MOST_ITEMS = 4096
};

void at_topology_deinit(struct at_topology *topology)
{
    at_vector_deinit(&topology->cpus);
    at_vector_deinit(&topology->units);
    at_vector_deinit(&topology->sinks);
    at_vector_deinit(&topology->dumps);
    at_vector_deinit(&topology->elf_files);
    at_arena_deinit(&topology->arena);
}

struct at_topology_sink *at_topology_sink(const struct at_topology *topology, const char *name)
{
    at_vector_for_each (sink, &topology->sinks) {
        if (strcasecmp(sink->name, name) == 0)
            return sink;
    }
    return NULL;
}

struct at_topology_cpu *at_topology_cpu(const struct at_topology *topology, int32_t number)
{
    at_vector_for_each (cpu, &topology->cpus) {
        if (cpu->number == number)
            return cpu;
    }
    return NULL;
}

static struct at_error *read_text(struct at_topology *topology, const struct at_yaml_node *node,
                                  const char **ret)
{
    AT_TRY(at_yaml_string(node, ret));
    AT_TRY_ALLOC(!node || (*ret = at_arena_string(&topology->arena, *ret, strlen(*ret))));
    return NULL;
}

static struct at_error *read_path(struct at_topology *topology, const struct at_yaml_node *node,
                                  const char **ret)
{
    AT_TRY(at_yaml_string(node, ret));
    int folder = **ret == '/' ? 0 : (int)(at_basename(node->file) - node->file);
    AT_TRY_ALLOC(*ret = at_arena_printf(&topology->arena, "%.*s%s", folder, node->file, *ret));
    return NULL;
}

static const char *place_of(struct at_topology *topology, const struct at_yaml_node *node)
{
    return at_arena_printf(&topology->arena, "%s: line %u", node->file, node->line);
}

static struct at_error *read_architecture(const struct at_yaml_node *node,
                                          enum at_architecture *ret)
{
    size_t index = AT_ARCHITECTURES;
    AT_TRY(at_yaml_choice(node, AT_CHOICES("architecture", at_architecture_names), &index));
    *ret = (enum at_architecture)index;
    return NULL;
}

static struct at_error *read_cpu(struct at_topology *topology, const struct at_yaml_node *node)
{
    enum {
        NUMBER,
        MIDR,
        ARCHITECTURE,
        KEYS
    };
    static const struct at_yaml_key keys[KEYS] = {
        {"cpu", true}, {"midr", false}, {"architecture", false}};
    const struct at_yaml_node *values[KEYS];
    uint64_t number = 0, midr = 0;
    AT_TRY(at_yaml_mapping(node, keys, KEYS, values));
    AT_TRY(at_yaml_u64(values[NUMBER], 0, AT_MOST_CPUS - 1, &number));
    AT_TRY(at_yaml_u64(values[MIDR], 0, UINT32_MAX, &midr));
    struct at_topology_cpu cpu = {.number = (int32_t)number, .midr = (uint32_t)midr};
    AT_TRY(read_architecture(values[ARCHITECTURE], &cpu.architecture));
    if (at_topology_cpu(topology, cpu.number))
        return at_yaml_error(node, "CPU %d is listed twice", cpu.number);
    AT_TRY_ALLOC(at_vector_push(&topology->cpus, cpu));
    return NULL;
}

static struct at_error *read_sink(struct at_topology *topology, const struct at_yaml_node *node)
{
    enum {
        NAME,
        FRAMING,
        FILE_NAME,
        WRITE_POINTER,
        BASE_ADDRESS,
        KEYS
    };
    static const struct at_yaml_key keys[KEYS] = {{"name", true},
                                                  {"framing", false},
                                                  {"file", false},
                                                  {"write_pointer", false},
                                                  {"base_address", false}};
    const struct at_yaml_node *values[KEYS];
    struct at_topology_sink sink = {.name = ""};
    size_t framing = AT_FRAMINGS;
    AT_TRY(at_yaml_mapping(node, keys, KEYS, values));
    AT_TRY(read_text(topology, values[NAME], &sink.name));
    AT_TRY(read_text(topology, values[FILE_NAME], &sink.file));
    AT_TRY(at_yaml_choice(values[FRAMING], AT_CHOICES("framing", at_framing_names), &framing));
    sink.framing = (enum at_framing)framing;
    AT_TRY(at_yaml_u64(values[WRITE_POINTER], 0, UINT64_MAX, &sink.write_pointer));
    AT_TRY(at_yaml_u64(values[BASE_ADDRESS], 0, UINT64_MAX, &sink.base_address));
    sink.has_write_pointer = values[WRITE_POINTER];
    sink.has_base_address = values[BASE_ADDRESS];
    if (at_topology_sink(topology, sink.name))
        return at_yaml_error(node, "the sink '%.60s' is listed twice", sink.name);
    AT_TRY_ALLOC(at_vector_push(&topology->sinks, sink));
    return NULL;
}

static struct at_error *read_registers(const struct at_yaml_node *node,
                                       struct at_topology_unit *unit)
{
    struct at_yaml_key keys[AT_REGISTERS];
    const struct at_yaml_node *values[AT_REGISTERS];
    for (size_t i = 0; i < AT_REGISTERS; i++)
        keys[i] = (struct at_yaml_key){at_register_names[i], false};
    AT_TRY(at_yaml_mapping(node, keys, AT_REGISTERS, values));
    enum at_protocol protocol = unit->config.protocol;
    for (enum at_register i = 0; i < AT_REGISTERS; i++) {
        uint64_t value = 0;
        AT_TRY(at_yaml_u64(values[i], 0, UINT32_MAX, &value));
        if (values[i] && protocol && !at_unit_has_register(protocol, i))
            return at_yaml_error(values[i], "this register is not used to decode %s",
                                 at_protocol_title(protocol));
        unit->config.registers[i] = (uint32_t)value;
        unit->has_register[i] = values[i];
    }
    return NULL;
}

static struct at_error *check_sink(const struct at_topology *topology,
                                   const struct at_yaml_node *node)
{
    if (!node || at_topology_sink(topology, node->text))
        return NULL;
    struct at_nearest nearest = {.word = node->text};
    at_vector_for_each (sink, &topology->sinks)
        at_nearest_offer(&nearest, sink->name);
    struct at_error *error = at_yaml_error(node, "unknown sink '%.60s'", node->text);
    return nearest.best ? at_error_with_hint(error, "did you mean '%s'?", nearest.best)
                        : at_error_with_hint(error, "list it under `sinks`");
}

static struct at_error *read_unit(struct at_topology *topology, const struct at_yaml_node *node)
{
    enum {
        NAME,
        CPU,
        PROTOCOL,
        ARCHITECTURE,
        TRACE_ID,
        SINK,
        REGISTERS,
        KEYS
    };
    static const struct at_yaml_key keys[KEYS] = {
        {"name", false},     {"cpu", false},  {"protocol", false}, {"architecture", false},
        {"trace_id", false}, {"sink", false}, {"registers", false}};
    const struct at_yaml_node *values[KEYS];
    struct at_topology_unit unit = {.place = place_of(topology, node)};
    uint64_t cpu = 0, id = 0;
    size_t protocol = AT_PROTOCOL_UNKNOWN;
    AT_TRY(at_yaml_mapping(node, keys, KEYS, values));
    AT_TRY(read_text(topology, values[NAME], &unit.name));
    AT_TRY(read_text(topology, values[SINK], &unit.sink));
    AT_TRY(check_sink(topology, values[SINK]));
    AT_TRY(at_yaml_u64(values[CPU], 0, AT_MOST_CPUS - 1, &cpu));
    AT_TRY(at_yaml_u64(values[TRACE_ID], 1, AT_LAST_TRACE_ID, &id));
    AT_TRY(at_yaml_choice(values[PROTOCOL], AT_CHOICES("protocol", at_protocol_names), &protocol));
    AT_TRY(read_architecture(values[ARCHITECTURE], &unit.config.architecture));
    unit.cpu = values[CPU] ? (int32_t)cpu : AT_NONE;
    unit.trace_id = (uint8_t)id;
    unit.config.protocol = (enum at_protocol)protocol;
    if (values[REGISTERS])
        AT_TRY(read_registers(values[REGISTERS], &unit));
    AT_TRY_ALLOC(unit.place && at_vector_push(&topology->units, unit));
    return NULL;
}

static struct at_error *read_memory(struct at_topology *topology, const struct at_yaml_node *node)
{
    enum {
        RAW,
        ELF,
        ADDRESS,
        OFFSET,
        LENGTH,
        KEYS
    };
    static const struct at_yaml_key keys[KEYS] = {
        {"file", false}, {"elf", false}, {"address", false}, {"offset", false}, {"length", false}};
    const struct at_yaml_node *values[KEYS];
    AT_TRY(at_yaml_mapping(node, keys, KEYS, values));
    if (!values[RAW] == !values[ELF])
        return at_yaml_error(node, "expected either 'file', for raw memory, or 'elf'");
    if (values[RAW] && !values[ADDRESS])
        return at_yaml_error(node, "the key 'address' is missing");
    if (values[ELF] && (values[OFFSET] || values[LENGTH]))
        return at_yaml_error(values[OFFSET] ?: values[LENGTH],
                             "this key applies only to 'file', not to 'elf'");
    struct at_topology_dump dump = {place_of(topology, node), "", .length = UINT64_MAX};
    AT_TRY(read_path(topology, values[RAW] ?: values[ELF], &dump.path));
    AT_TRY(at_yaml_u64(values[ADDRESS], 0, UINT64_MAX, &dump.address));
    AT_TRY(at_yaml_u64(values[OFFSET], 0, UINT64_MAX, &dump.offset));
    AT_TRY(at_yaml_u64(values[LENGTH], 1, UINT64_MAX, &dump.length));
    struct at_config_elf elf = {dump.path, values[ADDRESS], dump.address};
    AT_TRY_ALLOC(values[ELF] ? at_vector_push(&topology->elf_files, elf)
                             : dump.place && at_vector_push(&topology->dumps, dump));
    return NULL;
}

static struct at_error *read_list(struct at_topology *topology, const struct at_yaml_node *list,
                                  struct at_error *(*read)(struct at_topology *,
                                                           const struct at_yaml_node *))
{
    AT_TRY(at_yaml_list(list, MOST_ITEMS));
    at_yaml_for_each (item, list)
        AT_TRY(read(topology, item));
    return NULL;
}

struct at_error *at_topology_read(struct at_topology *topology,
                                  const struct at_topology_nodes *lists)
{
    AT_TRY(read_list(topology, lists->cpus, read_cpu));
    AT_TRY(read_list(topology, lists->sinks, read_sink));
    AT_TRY(read_list(topology, lists->units, read_unit));
    return read_list(topology, lists->memory, read_memory);
}
