#include "dwarf/units.h"

#include <dwarf.h>

enum {
    SIGNATURE_SIZE = 8,
    /* Tables of abbreviations do not overlap, but one may be read for a few encodings. */
    MOST_READINGS = 4,
};

struct shared_table {
    struct table_key {
        uint64_t offset;
        struct at_encoding encoding;
        uint32_t padding;
    } key;
    struct at_abbreviations *table;
};

struct lister {
    struct at_dwarf_units *units;
    uint64_t allowance; /* of bytes of abbreviations that may still be read */
};

void at_dwarf_units_deinit(struct at_dwarf_units *units)
{
    at_map_for_each (struct shared_table, shared, &units->tables)
        at_abbreviations_deinit(shared->table);
    at_map_deinit(&units->tables);
    at_vector_deinit(&units->list);
    at_vector_deinit(&units->owners);
    at_arena_deinit(&units->arena);
}

/* NULL without memory. */
static const struct at_abbreviations *find_table(struct lister *lister, struct table_key key)
{
    struct at_dwarf_units *units = lister->units;
    struct shared_table *shared = at_map_find(&units->tables, &key);
    if (shared)
        return shared->table;
    struct at_abbreviations *table = at_arena_alloc(&units->arena, sizeof(*table));
    shared = table ? at_map_add(&units->tables, &key) : NULL;
    if (!shared)
        return NULL;
    shared->table = table;
    table->encoding = key.encoding;
    struct at_cursor rest = at_dwarf_cursor(units->sections, AT_DEBUG_ABBREV, key.offset);
    struct at_cursor cursor =
        at_cursor_slice(&rest, AT_MIN(at_cursor_left(&rest), lister->allowance));
    if (!at_abbreviations_read(table, &cursor))
        return NULL;
    lister->allowance -= cursor.position;
    return table;
}

/* False if it is not one that can be read. */
static bool read_header(struct at_cursor *cursor, struct table_key *key)
{
    struct at_encoding *encoding = &key->encoding;
    encoding->version = (uint16_t)at_cursor_fixed(cursor, sizeof(uint16_t));
    if (encoding->version < 5) {
        key->offset = at_cursor_fixed(cursor, encoding->offset_size);
        encoding->address_size = at_cursor_u8(cursor);
    } else {
        uint8_t type = at_cursor_u8(cursor);
        encoding->address_size = at_cursor_u8(cursor);
        key->offset = at_cursor_fixed(cursor, encoding->offset_size);
        if (type != DW_UT_compile && type != DW_UT_partial)
            at_cursor_take(cursor, SIGNATURE_SIZE);
        if (type == DW_UT_type || type == DW_UT_split_type)
            at_cursor_take(cursor, encoding->offset_size);
    }
    return !cursor->overrun && encoding->version >= 2 && encoding->version <= 5 &&
           (encoding->address_size == 4 || encoding->address_size == 8);
}

/* An item of one of the tables that DWARF 5 has for each unit. False if it lies outside. */
static bool look_up(const struct at_dwarf_unit *unit, enum at_dwarf_section_id id, uint64_t base,
                    uint64_t index, uint64_t *ret)
{
    struct at_encoding encoding = unit->abbreviations->encoding;
    size_t size = id == AT_DEBUG_ADDR ? encoding.address_size : encoding.offset_size;
    struct at_cursor cursor = at_dwarf_cursor(unit->owner->sections, id, base + index * size);
    *ret = at_cursor_fixed(&cursor, size);
    return !cursor.overrun;
}

static uint64_t indexed_address(const struct at_dwarf_unit *unit, uint64_t index)
{
    uint64_t address;
    return look_up(unit, AT_DEBUG_ADDR, unit->addr_base, index, &address) ? address : UINT64_MAX;
}

uint64_t at_unit_address(const struct at_dwarf_unit *unit, struct at_form_value value)
{
    bool is_direct = !value.form || value.form == DW_FORM_addr;
    return is_direct ? value.number : indexed_address(unit, value.number);
}

/* False without memory. */
static bool read_root(struct at_dwarf_units *units, struct at_dwarf_unit *unit)
{
    struct at_cursor cursor = unit->entries;
    const struct at_abbreviation *root = at_entry_begin(unit->abbreviations, &cursor);
    if (!root)
        return true;
    struct at_attributes attributes;
    at_entry_read(unit->abbreviations, root, &cursor, &attributes);
    const struct at_form_value *values = attributes.values;
    unit->str_offsets_base = values[AT_ATTRIBUTE_STR_OFFSETS_BASE].number;
    unit->addr_base = values[AT_ATTRIBUTE_ADDR_BASE].number;
    unit->rnglists_base = values[AT_ATTRIBUTE_RNGLISTS_BASE].number;
    unit->base_address = at_unit_address(unit, values[AT_ATTRIBUTE_LOW_PC]);
    unit->comp_dir = values[AT_ATTRIBUTE_COMP_DIR];
    bool may_have_code = root->tag == DW_TAG_compile_unit || root->tag == DW_TAG_skeleton_unit;
    if (!may_have_code || !values[AT_ATTRIBUTE_STMT_LIST].form)
        return true;
    struct at_program_owner owner = {values[AT_ATTRIBUTE_STMT_LIST].number, units->list.count};
    return at_vector_push(&units->owners, owner);
}

static bool add_unit(struct lister *lister, struct at_cursor *rest)
{
    struct at_dwarf_units *units = lister->units;
    struct at_dwarf_unit unit = {rest->position, units, .start = at_cursor_here(rest)};
    struct table_key key = {0};
    unit.entries = at_cursor_unit(rest, &key.encoding.offset_size);
    if (!read_header(&unit.entries, &key))
        return true;
    unit.abbreviations = find_table(lister, key);
    return unit.abbreviations && at_vector_reserve(&units->list, units->list.count + 1) &&
           read_root(units, &unit) && at_vector_push(&units->list, unit);
}

static int compare_owners(const void *left, const void *right)
{
    const struct at_program_owner *a = left, *b = right;
    return AT_COMPARE(a->program, b->program) ?: AT_COMPARE(a->unit, b->unit);
}

void at_dwarf_units_list(struct at_dwarf_units *units)
{
    if (AT_LIKELY(at_once_is_done(&units->listing)))
        return;
    /* This comes first, so that the threads that would wait for the list can help. */
    at_dwarf_sections_inflate(units->sections, AT_DEBUG_OWN_SECTIONS);
    if (!at_once_begin(&units->listing))
        return;
    units->tables = AT_MAP_INIT(struct table_key, struct shared_table);
    struct at_cursor rest = at_dwarf_cursor(units->sections, AT_DEBUG_INFO, 0);
    struct at_cursor tables = at_dwarf_cursor(units->sections, AT_DEBUG_ABBREV, 0);
    struct lister lister = {units, MOST_READINGS * at_cursor_left(&tables)};
    bool has_memory = true;
    while (has_memory && at_cursor_left(&rest))
        has_memory = add_unit(&lister, &rest);
    if (!has_memory)
        *units->sections->starved = true;
    at_vector_sort(&units->owners, compare_owners);
    at_once_end(&units->listing);
}

size_t at_dwarf_units_of_program(struct at_dwarf_units *units, uint64_t program,
                                 const struct at_program_owner **ret)
{
    at_dwarf_units_list(units);
    const struct at_program_owner *owners = units->owners.items;
    size_t end = at_count_up_to(owners, units->owners.count, sizeof(*owners), program);
    size_t first = end;
    while (first && owners[first - 1].program == program)
        first--;
    *ret = first < end ? &owners[first] : NULL;
    return end - first;
}

const char *at_unit_text(const struct at_dwarf_unit *unit, struct at_form_value value)
{
    const struct at_dwarf_units *units = unit->owner, *supplement = units->supplement;
    uint64_t offset;
    switch (value.form) {
    case DW_FORM_strp:
        return at_dwarf_string(units->sections, AT_DEBUG_STR, value.number);
    case DW_FORM_line_strp:
        return at_dwarf_string(units->sections, AT_DEBUG_LINE_STR, value.number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return supplement ? at_dwarf_string(supplement->sections, AT_DEBUG_STR, value.number)
                          : NULL;
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
        if (!look_up(unit, AT_DEBUG_STR_OFFSETS, unit->str_offsets_base, value.number, &offset))
            return NULL;
        return at_dwarf_string(units->sections, AT_DEBUG_STR, offset);
    default:
        return value.text;
    }
}

static struct at_entry_ref entry_in_unit(const struct at_dwarf_unit *unit, uint64_t offset)
{
    struct at_span body = unit->entries.bytes;
    uint64_t length_size = (uint64_t)(body.data - unit->start);
    if (offset - length_size >= body.size)
        return (struct at_entry_ref){0};
    return (struct at_entry_ref){unit, unit->start + offset};
}

static struct at_entry_ref entry_in_file(struct at_dwarf_units *units, uint64_t offset)
{
    if (!units)
        return (struct at_entry_ref){0};
    at_dwarf_units_list(units);
    const struct at_dwarf_unit *list = units->list.items;
    size_t count = at_count_up_to(list, units->list.count, sizeof(*list), offset);
    if (!count)
        return (struct at_entry_ref){0};
    return entry_in_unit(&list[count - 1], offset - list[count - 1].offset);
}

struct at_entry_ref at_unit_reference(const struct at_dwarf_unit *unit, struct at_form_value value)
{
    switch (value.form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
        return entry_in_unit(unit, value.number);
    case DW_FORM_ref_addr:
        return entry_in_file(unit->owner, value.number);
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
        return entry_in_file(unit->owner->supplement, value.number);
    default:
        return (struct at_entry_ref){0};
    }
}

/* A list of address ranges that is being read. */
struct range_list {
    const struct at_dwarf_unit *unit;
    struct at_cursor cursor;
    uint64_t base;
    uint64_t start, end; /* of the last entry; equal if it was no range */
};

/* An entry of .debug_ranges, as before DWARF 5. False at the end. */
static bool next_address_pair(struct range_list *list)
{
    size_t size = list->unit->abbreviations->encoding.address_size;
    uint64_t first = at_cursor_fixed(&list->cursor, size);
    uint64_t second = at_cursor_fixed(&list->cursor, size);
    bool sets_base = first == at_low_bits(8 * (unsigned)size);
    if (sets_base)
        list->base = second;
    list->start = list->base + first;
    list->end = sets_base ? list->start : list->base + second;
    return first || second;
}

/* An entry of .debug_rnglists. False at the end. */
static bool next_range_entry(struct range_list *list)
{
    struct at_cursor *cursor = &list->cursor;
    size_t size = list->unit->abbreviations->encoding.address_size;
    list->start = list->end = 0;
    switch (at_cursor_u8(cursor)) {
    case DW_RLE_base_addressx:
        list->base = indexed_address(list->unit, at_cursor_uleb(cursor));
        return true;
    case DW_RLE_base_address:
        list->base = at_cursor_fixed(cursor, size);
        return true;
    case DW_RLE_offset_pair:
        list->start = list->base + at_cursor_uleb(cursor);
        list->end = list->base + at_cursor_uleb(cursor);
        return true;
    case DW_RLE_startx_endx:
        list->start = indexed_address(list->unit, at_cursor_uleb(cursor));
        list->end = indexed_address(list->unit, at_cursor_uleb(cursor));
        return true;
    case DW_RLE_startx_length:
        list->start = indexed_address(list->unit, at_cursor_uleb(cursor));
        list->end = list->start + at_cursor_uleb(cursor);
        return true;
    case DW_RLE_start_end:
        list->start = at_cursor_fixed(cursor, size);
        list->end = at_cursor_fixed(cursor, size);
        return true;
    case DW_RLE_start_length:
        list->start = at_cursor_fixed(cursor, size);
        list->end = list->start + at_cursor_uleb(cursor);
        return true;
    default:
        return false;
    }
}

bool at_unit_add_ranges(const struct at_dwarf_unit *unit, const struct at_attributes *attributes,
                        uint64_t lowest, struct at_address_ranges *ranges, size_t value)
{
    struct at_form_value link = attributes->values[AT_ATTRIBUTE_RANGES];
    if (!link.form) {
        struct at_form_value high = attributes->values[AT_ATTRIBUTE_HIGH_PC];
        uint64_t start = at_unit_address(unit, attributes->values[AT_ATTRIBUTE_LOW_PC]);
        uint64_t end =
            at_form_is_constant(high.form) ? start + high.number : at_unit_address(unit, high);
        return start < lowest || at_address_ranges_add(ranges, start, end, value);
    }
    uint64_t offset = link.number;
    if (link.form == DW_FORM_rnglistx) {
        if (!look_up(unit, AT_DEBUG_RNGLISTS, unit->rnglists_base, link.number, &offset))
            return true;
        offset += unit->rnglists_base;
    }
    bool is_old = unit->abbreviations->encoding.version < 5;
    enum at_dwarf_section_id id = is_old ? AT_DEBUG_RANGES : AT_DEBUG_RNGLISTS;
    struct range_list list = {unit, at_dwarf_cursor(unit->owner->sections, id, offset),
                              .base = unit->base_address};
    while ((is_old ? next_address_pair(&list) : next_range_entry(&list)) && !list.cursor.overrun) {
        if (list.start >= lowest && !at_address_ranges_add(ranges, list.start, list.end, value))
            return false;
    }
    return true;
}
