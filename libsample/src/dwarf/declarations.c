#include "dwarf/declarations.h"

#include <dwarf.h>

enum {
    MOST_ORIGINS = 16,   /* in a chain, which in a damaged file may be a circle */
    MOST_TYPE_STEPS = 6, /* the parameter, the pointer, the class, and their qualifiers */
};

/* An entry's attributes. Where it lacks one, that of its origin or specification stands in. */
struct merged_entry {
    unsigned tag;
    const char *name, *linkage_name;
    uint32_t line;
    struct at_entry_ref object_pointer, type;
};

static void fill_reference(struct at_entry_ref *reference, const struct at_dwarf_unit *unit,
                           struct at_form_value value)
{
    if (!reference->unit)
        *reference = at_unit_reference(unit, value);
}

static struct merged_entry merge_entry(struct at_entry_ref entry)
{
    struct merged_entry merged = {0};
    for (int step = 0; entry.unit && step < MOST_ORIGINS; step++) {
        const struct at_dwarf_unit *unit = entry.unit;
        struct at_cursor cursor = at_entry_cursor(entry);
        const struct at_abbreviation *abbreviation = at_entry_begin(unit->abbreviations, &cursor);
        if (!abbreviation)
            break;
        struct at_attributes attributes;
        at_entry_read(unit->abbreviations, abbreviation, &cursor, &attributes);
        const struct at_form_value *values = attributes.values;
        merged.tag = merged.tag ?: abbreviation->tag;
        merged.name = merged.name ?: at_unit_text(unit, values[AT_ATTRIBUTE_NAME]);
        merged.linkage_name =
            merged.linkage_name ?: at_unit_text(unit, values[AT_ATTRIBUTE_LINKAGE_NAME]);
        merged.line = merged.line ?: (uint32_t)values[AT_ATTRIBUTE_DECL_LINE].number;
        fill_reference(&merged.object_pointer, unit, values[AT_ATTRIBUTE_OBJECT_POINTER]);
        fill_reference(&merged.type, unit, values[AT_ATTRIBUTE_TYPE]);
        entry = at_unit_reference(unit, values[AT_ATTRIBUTE_ABSTRACT_ORIGIN]);
        fill_reference(&entry, unit, values[AT_ATTRIBUTE_SPECIFICATION]);
    }
    return merged;
}

/* A method's class is reached through the type of `this`. */
static uint32_t line_of_class(struct at_entry_ref link)
{
    for (int step = 0; link.unit && step < MOST_TYPE_STEPS; step++) {
        struct merged_entry entry = merge_entry(link);
        if (entry.tag == DW_TAG_structure_type || entry.tag == DW_TAG_class_type)
            return entry.line;
        link = entry.type;
    }
    return 0;
}

struct at_dwarf_declaration at_dwarf_declaration_of(struct at_entry_ref entry)
{
    struct merged_entry merged = merge_entry(entry);
    return (struct at_dwarf_declaration){
        .name = merged.name,
        .linkage_name = merged.linkage_name ?: merged.name,
        .line = merged.line,
        .class_line = merged.line ? 0 : line_of_class(merged.object_pointer),
    };
}
