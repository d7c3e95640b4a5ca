/*
 * Debugging information entries (DIEs). Each starts with the code of an abbreviation, which gives
 * its tag and the forms of its attributes.
 */
#pragma once

#include "dwarf/forms.h"
#include "support/vector.h"

/* The attributes that are read. All others are stepped over. */
enum at_attribute {
    AT_ATTRIBUTE_NAME,
    AT_ATTRIBUTE_LINKAGE_NAME,
    AT_ATTRIBUTE_DECL_LINE,
    AT_ATTRIBUTE_ABSTRACT_ORIGIN,
    AT_ATTRIBUTE_SPECIFICATION,
    AT_ATTRIBUTE_OBJECT_POINTER,
    AT_ATTRIBUTE_TYPE,
    AT_ATTRIBUTE_LOW_PC,
    AT_ATTRIBUTE_HIGH_PC,
    AT_ATTRIBUTE_RANGES,
    AT_ATTRIBUTE_ENTRY_PC,
    AT_ATTRIBUTE_CALL_FILE,
    AT_ATTRIBUTE_CALL_LINE,
    AT_ATTRIBUTE_CALL_COLUMN,
    AT_ATTRIBUTE_DISCRIMINATOR,
    AT_ATTRIBUTE_STMT_LIST,
    AT_ATTRIBUTE_COMP_DIR,
    AT_ATTRIBUTE_STR_OFFSETS_BASE,
    AT_ATTRIBUTE_ADDR_BASE,
    AT_ATTRIBUTE_RNGLISTS_BASE,
    AT_ATTRIBUTE_OTHER,
    AT_ATTRIBUTE_NONE, /* that no entry has */
};

struct at_attribute_spec {
    uint8_t attribute; /* an enum at_attribute; a large binary has millions of these */
    int8_t size;       /* of the form */
    unsigned form;
    uint64_t constant; /* of DW_FORM_implicit_const */
};

struct at_abbreviation {
    uint64_t code;
    unsigned tag;
    bool has_children;
    bool has_code; /* its entries say at which addresses they lie */
    int size;      /* of all its attributes, or AT_VARIABLE_SIZE */
    size_t first_spec, spec_count;
};

/* A zeroed one with its encoding set is empty. */
struct at_abbreviations {
    struct at_encoding encoding;
    AT_VECTOR(struct at_abbreviation) list; /* by code */
    AT_VECTOR(struct at_attribute_spec) specs;
};

/* Reads one table, as far as it is whole. False without memory. */
AT_MUST_USE bool at_abbreviations_read(struct at_abbreviations *table, struct at_cursor *cursor);
void at_abbreviations_deinit(struct at_abbreviations *table);

/* Indexed by enum at_attribute. */
struct at_attributes {
    struct at_form_value values[AT_ATTRIBUTE_OTHER + 1];
};

/*
 * Reads the start of an entry, after which the caller reads or skips its attributes. NULL at the
 * end of a list of children; also for an unknown code, which fails the cursor.
 */
const struct at_abbreviation *at_entry_begin(const struct at_abbreviations *table,
                                             struct at_cursor *cursor);

void at_entry_read(const struct at_abbreviations *table, const struct at_abbreviation *abbreviation,
                   struct at_cursor *cursor, struct at_attributes *ret);
void at_entry_skip(const struct at_abbreviations *table, const struct at_abbreviation *abbreviation,
                   struct at_cursor *cursor);

/* Steps over the attributes, and gives just one. */
struct at_form_value at_entry_pick(const struct at_abbreviations *table,
                                   const struct at_abbreviation *abbreviation,
                                   struct at_cursor *cursor, enum at_attribute wanted);
