#include "dwarf/entries.h"

#include <dwarf.h>

enum {
    GNU_DISCRIMINATOR = 0x2136, /* an attribute that older dwarf.h lacks */
    /* An attribute may take no bytes, so without a limit a small file could take long to read. */
    MOST_ATTRIBUTES = 256,
};

static enum at_attribute attribute_named(uint64_t name)
{
    static const uint16_t names[AT_ATTRIBUTE_OTHER] = {
        [AT_ATTRIBUTE_NAME] = DW_AT_name,
        [AT_ATTRIBUTE_LINKAGE_NAME] = DW_AT_linkage_name,
        [AT_ATTRIBUTE_DECL_LINE] = DW_AT_decl_line,
        [AT_ATTRIBUTE_ABSTRACT_ORIGIN] = DW_AT_abstract_origin,
        [AT_ATTRIBUTE_SPECIFICATION] = DW_AT_specification,
        [AT_ATTRIBUTE_OBJECT_POINTER] = DW_AT_object_pointer,
        [AT_ATTRIBUTE_TYPE] = DW_AT_type,
        [AT_ATTRIBUTE_LOW_PC] = DW_AT_low_pc,
        [AT_ATTRIBUTE_HIGH_PC] = DW_AT_high_pc,
        [AT_ATTRIBUTE_RANGES] = DW_AT_ranges,
        [AT_ATTRIBUTE_ENTRY_PC] = DW_AT_entry_pc,
        [AT_ATTRIBUTE_CALL_FILE] = DW_AT_call_file,
        [AT_ATTRIBUTE_CALL_LINE] = DW_AT_call_line,
        [AT_ATTRIBUTE_CALL_COLUMN] = DW_AT_call_column,
        [AT_ATTRIBUTE_DISCRIMINATOR] = GNU_DISCRIMINATOR,
        [AT_ATTRIBUTE_STMT_LIST] = DW_AT_stmt_list,
        [AT_ATTRIBUTE_COMP_DIR] = DW_AT_comp_dir,
        [AT_ATTRIBUTE_STR_OFFSETS_BASE] = DW_AT_str_offsets_base,
        [AT_ATTRIBUTE_ADDR_BASE] = DW_AT_addr_base,
        [AT_ATTRIBUTE_RNGLISTS_BASE] = DW_AT_rnglists_base,
    };
    if (name == DW_AT_MIPS_linkage_name)
        return AT_ATTRIBUTE_LINKAGE_NAME;
    enum at_attribute attribute = 0;
    while (attribute < AT_ATTRIBUTE_OTHER && names[attribute] != name)
        attribute++;
    return attribute;
}

static bool read_specs(struct at_abbreviations *table, struct at_cursor *cursor,
                       struct at_abbreviation *abbreviation)
{
    for (;;) {
        uint64_t name = at_cursor_uleb(cursor);
        struct at_attribute_spec spec = {(uint8_t)attribute_named(name),
                                         .form = (unsigned)at_cursor_uleb(cursor)};
        if (!name && !spec.form)
            return true;
        if (spec.form == DW_FORM_implicit_const)
            spec.constant = at_cursor_sleb(cursor);
        spec.size = (int8_t)at_form_size(spec.form, table->encoding);
        if (!at_vector_push(&table->specs, spec))
            return false;
        if (++abbreviation->spec_count > MOST_ATTRIBUTES)
            at_cursor_fail(cursor);
        abbreviation->has_code |= name == DW_AT_low_pc || name == DW_AT_ranges;
        bool varies = spec.size == AT_VARIABLE_SIZE || abbreviation->size == AT_VARIABLE_SIZE;
        abbreviation->size = varies ? AT_VARIABLE_SIZE : abbreviation->size + spec.size;
    }
}

static int compare_codes(const void *left, const void *right)
{
    const struct at_abbreviation *a = left, *b = right;
    return AT_COMPARE(a->code, b->code);
}

bool at_abbreviations_read(struct at_abbreviations *table, struct at_cursor *cursor)
{
    for (uint64_t code; (code = at_cursor_uleb(cursor));) {
        struct at_abbreviation abbreviation = {code, .first_spec = table->specs.count};
        abbreviation.tag = (unsigned)at_cursor_uleb(cursor);
        abbreviation.has_children = at_cursor_u8(cursor);
        if (!read_specs(table, cursor, &abbreviation))
            return false;
        if (!cursor->overrun && !at_vector_push(&table->list, abbreviation))
            return false;
    }
    at_vector_sort(&table->list, compare_codes);
    at_vector_trim(&table->list);
    at_vector_trim(&table->specs);
    return true;
}

void at_abbreviations_deinit(struct at_abbreviations *table)
{
    at_vector_deinit(&table->list);
    at_vector_deinit(&table->specs);
}

const struct at_abbreviation *at_entry_begin(const struct at_abbreviations *table,
                                             struct at_cursor *cursor)
{
    uint64_t code = at_cursor_uleb(cursor);
    if (!code)
        return NULL;
    /* Compilers number them from 1. */
    const struct at_abbreviation *list = table->list.items, *found = NULL;
    if (AT_LIKELY(code <= table->list.count && list[code - 1].code == code))
        return &list[code - 1];
    if (list)
        found = bsearch(&(struct at_abbreviation){.code = code}, list, table->list.count,
                        sizeof(*list), compare_codes);
    if (!found)
        at_cursor_fail(cursor);
    return found;
}

AT_INLINE struct at_form_value read_value(const struct at_abbreviations *table,
                                          const struct at_attribute_spec *spec,
                                          struct at_cursor *cursor)
{
    if (spec->size == AT_VARIABLE_SIZE)
        return at_form_read(cursor, spec->form, table->encoding);
    uint64_t number = spec->size ? at_cursor_fixed(cursor, (size_t)spec->size) : spec->constant;
    return (struct at_form_value){spec->form, .number = number};
}

void at_entry_read(const struct at_abbreviations *table, const struct at_abbreviation *abbreviation,
                   struct at_cursor *cursor, struct at_attributes *ret)
{
    *ret = (struct at_attributes){0};
    for (size_t i = 0; i < abbreviation->spec_count; i++) {
        const struct at_attribute_spec *spec = &table->specs.items[abbreviation->first_spec + i];
        ret->values[spec->attribute] = read_value(table, spec, cursor);
    }
}

struct at_form_value at_entry_pick(const struct at_abbreviations *table,
                                   const struct at_abbreviation *abbreviation,
                                   struct at_cursor *cursor, enum at_attribute wanted)
{
    struct at_form_value picked = {0};
    for (size_t i = 0; i < abbreviation->spec_count; i++) {
        const struct at_attribute_spec *spec = &table->specs.items[abbreviation->first_spec + i];
        if (spec->attribute == wanted)
            picked = read_value(table, spec, cursor);
        else if (spec->size == AT_VARIABLE_SIZE)
            at_form_read(cursor, spec->form, table->encoding);
        else
            at_cursor_take(cursor, (uint64_t)spec->size);
    }
    return picked;
}

void at_entry_skip(const struct at_abbreviations *table, const struct at_abbreviation *abbreviation,
                   struct at_cursor *cursor)
{
    if (abbreviation->size == AT_VARIABLE_SIZE)
        at_entry_pick(table, abbreviation, cursor, AT_ATTRIBUTE_NONE);
    else
        at_cursor_take(cursor, (uint64_t)abbreviation->size);
}
