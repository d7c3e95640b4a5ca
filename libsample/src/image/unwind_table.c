#include "image/unwind_table.h"

#include <dwarf.h>

#include "dwarf/encodings.h"
#include "image/internal.h"

enum {
    FORMAT_BITS = 0x0f, /* of a pointer's encoding */
    BASE_BITS = 0x70,
};

/* Reads a section whose pointers may be relative to their own addresses. */
struct pointer_reader {
    struct at_cursor cursor;
    uint64_t address; /* of the cursor's first byte */
    bool is_64_bit;
};

static uint64_t read_number(struct pointer_reader *reader, uint8_t encoding)
{
    struct at_cursor *cursor = &reader->cursor;
    switch (encoding & FORMAT_BITS) {
    case DW_EH_PE_absptr:
        return reader->is_64_bit ? at_cursor_u64(cursor) : at_cursor_u32(cursor);
    case DW_EH_PE_uleb128:
    case DW_EH_PE_sleb128:
        return at_cursor_leb128(cursor, encoding & DW_EH_PE_signed);
    case DW_EH_PE_udata2:
        return at_cursor_u16(cursor);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)at_cursor_u16(cursor);
    case DW_EH_PE_udata4:
        return at_cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)at_cursor_u32(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return at_cursor_u64(cursor);
    default:
        cursor->overrun = true;
        return 0;
    }
}

/* A stored 0 is no pointer, whatever it is relative to. */
static uint64_t read_pointer(struct pointer_reader *reader, uint8_t encoding)
{
    if (encoding == DW_EH_PE_omit)
        return 0;
    uint64_t own_address = reader->address + reader->cursor.position;
    uint64_t value = read_number(reader, encoding);
    return value && (encoding & BASE_BITS) == DW_EH_PE_pcrel ? own_address + value : value;
}

/* How the entries that share a CIE store their pointers. */
struct encodings {
    Dwarf_Off cie;
    uint8_t address, handlers;
};

static struct encodings read_encodings(const Dwarf_CIE *cie, Dwarf_Off offset, bool is_64_bit)
{
    struct encodings encodings = {offset, DW_EH_PE_absptr, DW_EH_PE_omit};
    struct pointer_reader reader = {
        .cursor.bytes = {cie->augmentation_data, cie->augmentation_data_size},
        .is_64_bit = is_64_bit};
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            encodings.address = at_cursor_u8(&reader.cursor);
        else if (*letter == 'L')
            encodings.handlers = at_cursor_u8(&reader.cursor);
        else if (*letter == 'P')
            read_number(&reader, at_cursor_u8(&reader.cursor));
    }
    return encodings;
}

/* Its size is 0 if it cannot be read. */
static struct at_unwind_entry read_entry(struct pointer_reader *reader, struct encodings encodings)
{
    struct at_unwind_entry entry = {0};
    entry.address = read_pointer(reader, encodings.address);
    entry.size = read_number(reader, encodings.address);
    if (encodings.handlers != DW_EH_PE_omit && at_cursor_leb128(&reader->cursor, false))
        entry.handlers = read_pointer(reader, encodings.handlers);
    return reader->cursor.overrun ? (struct at_unwind_entry){0} : entry;
}

static bool read_entries(struct at_unwind_table *table, const struct at_elf *elf,
                         struct at_span bytes, uint64_t address)
{
    const unsigned char *ident = elf->header.e_ident;
    bool is_64_bit = ident[EI_CLASS] == ELFCLASS64;
    Elf_Data data = {.d_buf = (void *)bytes.data, .d_size = bytes.size};
    struct encodings encodings = {.cie = UINT64_MAX};
    Dwarf_CFI_Entry record, shared;
    Dwarf_Off next, ignored;
    for (Dwarf_Off at = 0; dwarf_next_cfi(ident, &data, true, at, &next, &record) == 0; at = next) {
        if (dwarf_cfi_cie_p(&record))
            continue;
        const Dwarf_FDE *fde = &record.fde;
        if (fde->CIE_pointer != encodings.cie) {
            if (fde->CIE_pointer >= bytes.size ||
                dwarf_next_cfi(ident, &data, true, fde->CIE_pointer, &ignored, &shared) != 0 ||
                !dwarf_cfi_cie_p(&shared))
                continue;
            encodings = read_encodings(&shared.cie, fde->CIE_pointer, is_64_bit);
        }
        struct pointer_reader reader = {{.bytes = {fde->start, (size_t)(fde->end - fde->start)}},
                                        address + (uint64_t)(fde->start - bytes.data),
                                        is_64_bit};
        struct at_unwind_entry entry = read_entry(&reader, encodings);
        if (entry.size && !at_vector_push(&table->entries, entry))
            return false;
    }
    return true;
}

static struct at_span read_section(const struct at_elf *elf, const char *name,
                                   uint64_t *ret_address)
{
    struct at_elf_section section;
    if (!at_elf_section_named(elf, name, &section) || section.header.sh_type == SHT_NOBITS)
        return (struct at_span){0};
    *ret_address = section.header.sh_addr;
    return at_elf_slice(elf, section.header.sh_offset, section.header.sh_size);
}

static int compare_entries(const void *left, const void *right)
{
    const struct at_unwind_entry *a = left, *b = right;
    return AT_COMPARE(a->address, b->address);
}

bool at_unwind_table_init(struct at_unwind_table *table, struct at_image *image)
{
    *table = (struct at_unwind_table){0};
    const struct at_elf *elf = &image->elf;
    /* A kernel object's pointers are yet to be relocated. */
    if (at_image_status(image)->state != AT_IMAGE_FOUND || !elf->handle ||
        elf->header.e_type == ET_REL)
        return true;
    uint64_t address = 0;
    pthread_mutex_lock(&image->lock);
    struct at_span frames = read_section(elf, ".eh_frame", &address);
    table->handlers = read_section(elf, ".gcc_except_table", &table->handlers_address);
    pthread_mutex_unlock(&image->lock);
    if (frames.size && !read_entries(table, elf, frames, address))
        return false;
    at_vector_sort(&table->entries, compare_entries);
    return true;
}

void at_unwind_table_deinit(struct at_unwind_table *table)
{
    at_vector_deinit(&table->entries);
}

static int compare_to_entry(const void *key, const void *item)
{
    const struct at_unwind_entry *entry = item;
    uint64_t address = *(const uint64_t *)key;
    return address < entry->address ? -1 : address - entry->address >= entry->size;
}

const struct at_unwind_entry *at_unwind_table_find(const struct at_unwind_table *table,
                                                   uint64_t address)
{
    if (!table->entries.count)
        return NULL;
    return bsearch(&address, table->entries.items, table->entries.count,
                   sizeof(*table->entries.items), compare_to_entry);
}

/* A function's table has a header, and then a landing pad for each stretch of its code. */
uint64_t at_unwind_table_landing_pad(const struct at_unwind_table *table, uint64_t call)
{
    const struct at_unwind_entry *entry = at_unwind_table_find(table, call);
    if (!entry || !entry->handlers)
        return 0;
    struct pointer_reader reader = {{.bytes = table->handlers}, table->handlers_address, true};
    struct at_cursor *cursor = &reader.cursor;
    at_cursor_seek(cursor, entry->handlers - table->handlers_address);
    uint64_t base = read_pointer(&reader, at_cursor_u8(cursor)) ?: entry->address;
    bool has_types = at_cursor_u8(cursor) != DW_EH_PE_omit;
    if (has_types)
        at_cursor_leb128(cursor, false);
    uint8_t encoding = at_cursor_u8(cursor);
    reader.cursor = at_cursor_slice(cursor, at_cursor_leb128(cursor, false));
    while (at_cursor_left(cursor) && !cursor->overrun) {
        uint64_t start = entry->address + read_number(&reader, encoding);
        uint64_t size = read_number(&reader, encoding);
        uint64_t pad = read_number(&reader, encoding);
        at_cursor_leb128(cursor, false); /* the action */
        if (call - start < size)
            return pad ? base + pad : 0;
    }
    return 0;
}

uint64_t at_image_entry_point(struct at_image *image)
{
    const uint64_t thumb_bit = 1;
    bool is_found = at_image_status(image)->state == AT_IMAGE_FOUND;
    return is_found ? image->elf.header.e_entry & ~thumb_bit : 0;
}
