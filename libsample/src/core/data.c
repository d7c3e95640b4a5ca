/*
 * perf records only executable mappings unless given -d, and even then .bss is anonymous. So a
 * variable is found from where the code of a neighbouring binary was loaded.
 */
#include "core/data.h"

#include <inttypes.h>

#include "core/mapping.h"
#include "support/a64_access.h"

enum {
    PAGE = 4096,
    FARTHEST_NEIGHBOUR = 8, /* in mappings and gaps */
    MOST_SEGMENTS = 16,
};

enum at_data_kind {
    AT_DATA_UNKNOWN,
    AT_DATA_VARIABLE,
    AT_DATA_MAPPING,
    AT_DATA_PAGE,
};

/* What lies at a data address. */
struct at_data {
    const char *name; /* of the variable or mapping */
    const char *dso;  /* that has the variable */
    uint64_t start;   /* of a page, or of a mapping whose name says nothing; else 0 */
    enum at_data_kind kind;
};

struct search {
    const struct at_session *session;
    int32_t pid;
    uint64_t time;
    struct at_window times; /* in which every answer so far holds */
};

static struct at_mapping ask(struct search *search, uint64_t address)
{
    struct at_mapping mapping =
        at_session_mapping(search->session, search->pid, address, search->time);
    search->times = at_window_intersect(search->times, mapping.times);
    return mapping;
}

static bool is_of_type(const struct at_session *session, uint32_t module, enum at_module_type type)
{
    const struct at_history *history = session->capture->history;
    return module < at_history_module_count(history) &&
           at_history_module(history, module)->type == type;
}

/* How many segments are mapped where this bias puts them; 0 unless the code is. */
static size_t support(struct search *search, uint32_t module, const struct at_segment *segments,
                      size_t count, uint64_t bias)
{
    size_t agreeing = 0;
    bool has_code = false;
    for (size_t i = 0; i < count; i++) {
        const struct at_segment *segment = &segments[i];
        struct at_mapping mapping = ask(search, segment->address + bias);
        if (mapping.module == module && segment->address + bias - mapping.bias == segment->offset) {
            agreeing++;
            has_code |= segment->executable;
        }
    }
    return has_code ? agreeing : 0;
}

/* Segments can share a page of the file, so an offset alone does not tell which one was mapped. */
static struct at_load load_of(struct search *search, const struct at_mapping *mapping)
{
    struct at_load best = {0};
    if (mapping->module == AT_NO_MODULE)
        return best;
    const struct at_binary *binary = &search->session->binaries.items[mapping->module];
    if (!binary->image)
        return best;
    uint64_t start = mapping->addresses.start, own;
    if (is_of_type(search->session, mapping->module, AT_MODULE_KERNEL))
        return at_image_address(binary->image, start, &own) ? (struct at_load){binary, start - own}
                                                            : best;
    const struct at_segment *segments;
    size_t count = at_image_segments(binary->image, &segments), most = 0;
    count = AT_MIN(count, (size_t)MOST_SEGMENTS);
    for (size_t i = 0; i < count; i++) {
        uint64_t bias = mapping->bias + segments[i].offset - segments[i].address;
        size_t agreeing = support(search, mapping->module, segments, count, bias);
        if (agreeing > most) {
            most = agreeing;
            best = (struct at_load){binary, bias};
        }
    }
    return best;
}

static struct at_load nearest_load(struct search *search, struct at_mapping mapping, bool upwards)
{
    struct at_load load = upwards ? (struct at_load){0} : load_of(search, &mapping);
    for (int step = 0; !load.binary && step < FARTHEST_NEIGHBOUR; step++) {
        uint64_t next = upwards ? mapping.addresses.end : mapping.addresses.start - 1;
        if (next == UINT64_MAX)
            break;
        mapping = ask(search, next);
        load = load_of(search, &mapping);
    }
    return load;
}

static const struct at_neighbourhood *find_neighbourhood(struct at_data_finder *finder, int32_t pid,
                                                         uint64_t address, uint64_t time)
{
    struct at_neighbourhood *set = finder->known[(uint32_t)pid % AT_FINDER_SETS];
    for (const struct at_neighbourhood *known = set; known < set + AT_FINDER_WAYS; known++) {
        if (known->pid == pid && at_window_holds(known->mapping.addresses, address) &&
            at_window_holds(known->mapping.times, time))
            return known;
    }
    struct search search = {finder->session, pid, time, {0, UINT64_MAX}};
    struct at_neighbourhood *found = &set[finder->replaced++ % AT_FINDER_WAYS];
    found->pid = pid;
    found->mapping = ask(&search, address);
    found->loads[0] = nearest_load(&search, found->mapping, false);
    found->loads[1] = nearest_load(&search, found->mapping, true);
    found->mapping.times = search.times;
    return found;
}

/* NULL if none is there. */
AT_INLINE const struct at_symbol *find_variable(const struct at_neighbourhood *near,
                                                uint64_t address, const struct at_load **ret_load)
{
    for (const struct at_load *load = near->loads; load < near->loads + 2; load++) {
        const struct at_symbol *variable =
            load->binary ? at_image_variable(load->binary->image, address - load->bias) : NULL;
        *ret_load = load;
        if (variable)
            return variable;
    }
    return NULL;
}

/* The variable that was accessed, else its mapping, else its page. */
static struct at_data find_data(const struct at_access *access)
{
    if (!at_rec_has(access->record, AT_REC_DATA_ADDRESS))
        return (struct at_data){0};
    uint64_t address = at_rec_address(access->record, AT_REC_DATA_ADDRESS);
    const struct at_neighbourhood *near =
        find_neighbourhood(access->finder, access->who.pid, address, access->time);
    const struct at_load *load;
    const struct at_symbol *variable = find_variable(near, address, &load);
    if (variable)
        return (struct at_data){variable->name, load->binary->path, 0, AT_DATA_VARIABLE};
    const struct at_session *session = access->finder->session;
    uint32_t module = near->mapping.module;
    if (module == AT_NO_MODULE)
        return (struct at_data){.start = address - address % PAGE, .kind = AT_DATA_PAGE};
    const char *path = session->binaries.items[module].path;
    bool anonymous = is_of_type(session, module, AT_MODULE_DATA) && *path != '[';
    return (struct at_data){path, NULL, anonymous ? near->mapping.bias : 0, AT_DATA_MAPPING};
}

static const char *const kind_names[] = {
    [AT_DATA_VARIABLE] = "variable",
    [AT_DATA_MAPPING] = "mapping",
    [AT_DATA_PAGE] = "page",
};

/* A page or an anonymous mapping is told from the others only by its address. */
static bool is_named_by_address(const struct at_data *data)
{
    return data->start || data->kind == AT_DATA_PAGE;
}

/* "name@0x1000", or "0x1000" without a name. NULL without memory. */
static const char *format_numbered(struct at_arena *arena, const char *name, uint64_t number)
{
    if (name)
        return at_arena_printf(arena, "%s@0x%" PRIx64, name, number);
    return at_arena_printf(arena, "0x%" PRIx64, number);
}

static void fill_key(const struct at_data *data, struct at_key *key)
{
    key->data = data->name;
    key->data_kind = kind_names[data->kind];
    key->data_dso = data->dso;
}

struct numbered {
    struct numbered_key {
        const char *name;
        uint64_t number;
    } key;
    const char *text;
};

void at_data_finder_init(struct at_data_finder *finder, struct at_session *session, unsigned worker)
{
    finder->session = session;
    finder->names = AT_MAP_INIT(struct numbered_key, struct numbered);
    finder->arena = &session->worker_arenas[worker];
    at_field_finder_init(&finder->fields, session);
}

void at_data_finder_deinit(struct at_data_finder *finder)
{
    at_map_deinit(&finder->names);
    at_field_finder_deinit(&finder->fields);
}

/* As format_numbered, but it makes each text only once. */
static struct at_error *find_numbered(struct at_data_finder *finder, const char *name,
                                      uint64_t number, const char **ret)
{
    struct numbered_key key = {name, number};
    struct numbered *entry = at_map_get(&finder->names, &key);
    AT_TRY_ALLOC(entry);
    if (!entry->text)
        entry->text = format_numbered(finder->arena, name, number);
    AT_TRY_ALLOC(entry->text);
    *ret = entry->text;
    return NULL;
}

struct at_error *at_access_read_data(const struct at_access *access, struct at_key *key)
{
    struct at_data data = find_data(access);
    fill_key(&data, key);
    if (!is_named_by_address(&data))
        return NULL;
    return find_numbered(access->finder, data.name, data.start, &key->data);
}

unsigned at_access_width(const struct at_access *access)
{
    const struct at_record *record = access->record;
    if (at_rec_subclass(record) != AT_SUBCLASS_VECTOR_REGISTER)
        return at_a64_access_bytes(access->site->a64_word, 0);
    /* The record does not say which elements a predicate left out. */
    if (at_rec_saw(record, AT_EV_PARTIAL_PREDICATE | AT_EV_EMPTY_PREDICATE))
        return 0;
    unsigned vector_bytes = (unsigned)at_pkt_vector_length(at_rec_operation(record)) / 8;
    return at_a64_access_bytes(access->site->a64_word, vector_bytes);
}

struct at_field_query at_access_field_query(const struct at_access *access)
{
    struct at_field_query query = {access->site, .width = at_access_width(access)};
    if (!at_rec_has(access->record, AT_REC_DATA_ADDRESS))
        return query;
    uint64_t address = at_rec_address(access->record, AT_REC_DATA_ADDRESS);
    const struct at_neighbourhood *near =
        find_neighbourhood(access->finder, access->who.pid, address, access->time);
    const struct at_load *load;
    query.variable = find_variable(near, address, &load);
    if (query.variable) {
        query.data_image = load->binary->image;
        query.data_address = address - load->bias;
    }
    return query;
}

struct at_error *at_access_read_field(const struct at_access *access, struct at_key *key)
{
    struct at_field_query query = at_access_field_query(access);
    return at_field_finder_fill_key(&access->finder->fields, &query, key);
}

struct at_error *at_access_read_data_source(const struct at_access *access, struct at_key *key)
{
    if (!at_rec_has(access->record, AT_REC_SOURCE))
        return NULL;
    uint64_t code = access->record->values[AT_REC_SOURCE];
    const struct at_data_source *named = at_cpu_model_source(access->stream->model, code);
    if (!named)
        return find_numbered(access->finder, NULL, code, &key->data_source);
    key->data_source = named->name;
    return NULL;
}
