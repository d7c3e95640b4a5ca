#include "image/source.h"

#include "support/text.h"

enum {
    COMPRESSED_WITH_ZSTD = 2 /* ELFCOMPRESS_ZSTD, which older elf.h lacks */
};

static struct at_span stored_bytes(const struct at_elf *elf, const struct at_elf_section *section)
{
    /* A module's sections are relocated in libelf's own copies. */
    bool is_packed = section->header.sh_flags & SHF_COMPRESSED;
    Elf_Data *data = is_packed ? NULL : elf_getdata(section->handle, NULL);
    if (data && data->d_buf)
        return (struct at_span){data->d_buf, data->d_size};
    return at_elf_slice(elf, section->header.sh_offset, section->header.sh_size);
}

static void strip_header(struct at_dwarf_section *section, size_t size)
{
    size = AT_MIN(size, section->stored.size);
    if (size)
        section->stored =
            (struct at_span){section->stored.data + size, section->stored.size - size};
}

static void describe_section(const struct at_elf *elf, const struct at_elf_section *section,
                             struct at_dwarf_section *ret)
{
    /* Before ELF had a flag for it, compressed sections were named .zdebug, and began so. */
    static const char old_magic[4] = "ZLIB";
    const size_t old_header_size = sizeof(old_magic) + sizeof(uint64_t);
    ret->stored = stored_bytes(elf, section);
    if (section->header.sh_flags & SHF_COMPRESSED) {
        ret->is_mapped = elf->is_mapped;
        GElf_Chdr header = {0};
        gelf_getchdr(section->handle, &header);
        ret->size = header.ch_size;
        ret->compression =
            header.ch_type == COMPRESSED_WITH_ZSTD ? AT_COMPRESSION_ZSTD : AT_COMPRESSION_ZLIB;
        strip_header(ret, gelf_fsize(elf->handle, ELF_T_CHDR, 1, EV_CURRENT));
    } else if (at_starts_with(section->name, ".z") && ret->stored.size >= old_header_size &&
               memcmp(ret->stored.data, old_magic, sizeof(old_magic)) == 0) {
        ret->size = __builtin_bswap64(at_load64(ret->stored.data + sizeof(old_magic)));
        ret->compression = AT_COMPRESSION_ZLIB;
        strip_header(ret, old_header_size);
    }
}

/* Our place for a section of the file, or NULL if it is not one that we read. */
static struct at_dwarf_section *place_of(struct at_dwarf_file *file,
                                         const struct at_elf_section *section)
{
    bool is_debug =
        at_starts_with(section->name, ".debug_") || at_starts_with(section->name, ".zdebug_");
    /* A section in a group is one of an object file's type units. */
    if (!is_debug || section->header.sh_type == SHT_NOBITS || section->header.sh_flags & SHF_GROUP)
        return NULL;
    return at_dwarf_section_named(&file->sections, strchr(section->name, '_') + 1);
}

static void find_sections(struct at_dwarf_file *file, const struct at_elf *elf,
                          const atomic_uint *threads, atomic_bool *starved)
{
    file->sections.big_endian = elf->header.e_ident[EI_DATA] == ELFDATA2MSB;
    file->sections.threads = threads;
    file->sections.starved = starved;
    file->units.sections = &file->sections;
    for (struct at_elf_section section = {0}; at_elf_next_section(elf, &section);) {
        struct at_dwarf_section *own = place_of(file, &section);
        if (own && !own->stored.size)
            describe_section(elf, &section, own);
    }
}

void at_dwarf_file_lend(struct at_dwarf_file *file, const struct at_elf *elf)
{
    at_dwarf_sections_inflate(&file->sections, AT_DEBUG_SECTIONS);
    for (struct at_elf_section section = {0}; at_elf_next_section(elf, &section);) {
        const struct at_dwarf_section *own = place_of(file, &section);
        bool is_inflated = own && own->bytes.size && section.header.sh_flags & SHF_COMPRESSED;
        Elf_Data *data = is_inflated ? elf_getdata(section.handle, NULL) : NULL;
        section.header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
        if (!data || !gelf_update_shdr(section.handle, &section.header))
            continue;
        data->d_buf = (void *)own->bytes.data;
        data->d_size = own->bytes.size;
        data->d_type = ELF_T_BYTE;
    }
}

bool at_source_supplement_link(const struct at_elf *elf, const char **ret_path,
                               struct at_build_id *ret_id)
{
    struct at_elf_section section;
    if (!at_elf_section_named(elf, ".gnu_debugaltlink", &section))
        return false;
    struct at_span link = stored_bytes(elf, &section);
    size_t length = link.size ? strnlen((const char *)link.data, link.size) : 0;
    if (length + 1 >= link.size)
        return false;
    *ret_path = (const char *)link.data;
    *ret_id = at_build_id_from(link.data + length + 1, link.size - length - 1);
    return true;
}

void at_source_load(struct at_source *source, const struct at_elf *elf,
                    const struct at_elf *supplement, const atomic_uint *threads,
                    atomic_bool *starved)
{
    find_sections(&source->own, elf, threads, starved);
    source->lacks_supplement = supplement && !supplement->handle;
    if (supplement && supplement->handle) {
        find_sections(&source->supplement, supplement, threads, starved);
        source->own.units.supplement = &source->supplement.units;
    }
    uint64_t text_start = UINT64_MAX;
    for (struct at_elf_section section = {0}; at_elf_next_section(elf, &section);) {
        if (at_elf_is_text(&section))
            text_start = AT_MIN(text_start, section.header.sh_addr);
    }
    source->lines.units = source->scopes.units = &source->own.units;
    source->lines.text_start = source->scopes.text_start = text_start;
    at_inline_names_init(&source->names);
    source->is_loaded = true;
}

void at_source_deinit(struct at_source *source)
{
    at_dwarf_scopes_deinit(&source->scopes);
    at_dwarf_lines_deinit(&source->lines);
    at_dwarf_units_deinit(&source->own.units);
    at_dwarf_units_deinit(&source->supplement.units);
    at_dwarf_sections_deinit(&source->own.sections);
    at_dwarf_sections_deinit(&source->supplement.sections);
    at_inline_names_deinit(&source->names);
}

static struct at_line_table *table_at(struct at_source *source, uint64_t address,
                                      struct at_line_position *ret)
{
    return source->is_loaded ? at_dwarf_lines_find(&source->lines, address, ret) : NULL;
}

static struct at_frame frame_at(struct at_source *source, struct at_line_table *table,
                                struct at_line_position position)
{
    const char *file =
        position.line ? at_dwarf_lines_path(&source->lines, table, position.file) : NULL;
    if (!file)
        return (struct at_frame){0};
    return (struct at_frame){.file = file,
                             .line = position.line,
                             .column = position.column,
                             .discriminator = position.discriminator};
}

bool at_source_line(struct at_source *source, uint64_t address, struct at_frame *ret)
{
    struct at_line_position position;
    struct at_line_table *table = table_at(source, address, &position);
    *ret = table ? frame_at(source, table, position) : (struct at_frame){0};
    return ret->file;
}

/* From a position in a scope outwards. */
static size_t list_frames(struct at_source *source, struct at_line_table *table,
                          const struct at_dwarf_scope *scope, struct at_line_position position,
                          bool named, struct at_frame *frames, size_t capacity)
{
    size_t count = 0;
    for (; scope && count < capacity; scope = at_dwarf_scope_caller(scope), count++) {
        frames[count] = frame_at(source, table, position);
        if (named && !at_inline_names_fill(&source->names, scope->origin, &frames[count]))
            *source->own.sections.starved = true;
        position = scope->call;
    }
    return count;
}

size_t at_source_frames(struct at_source *source, uint64_t address, bool named,
                        struct at_frame *frames, size_t capacity)
{
    struct at_line_position position;
    struct at_line_table *table = capacity ? table_at(source, address, &position) : NULL;
    /* The line alone would pass for one of a function that inlines nothing. */
    if (!table || source->lacks_supplement)
        return 0;
    const struct at_dwarf_scope *scope =
        at_dwarf_scopes_find(&source->scopes, table->offset, address);
    if (!scope) {
        frames[0] = frame_at(source, table, position);
        return frames[0].file != NULL;
    }
    return list_frames(source, table, scope, position, named, frames, capacity);
}

size_t at_source_entered_frames(struct at_source *source, uint64_t address, size_t index,
                                struct at_frame *frames, size_t capacity)
{
    struct at_line_position position;
    struct at_line_table *table = table_at(source, address, &position);
    if (!table || source->lacks_supplement)
        return 0;
    const struct at_dwarf_scope *scope =
        at_dwarf_scopes_entered(&source->scopes, table->offset, address, index);
    return list_frames(source, table, scope, (struct at_line_position){0}, true, frames, capacity);
}

size_t at_source_statements(struct at_source *source, uint64_t address, struct at_frame *statements,
                            size_t capacity)
{
    if (!source->is_loaded)
        return 0;
    struct at_line_table *table = NULL;
    const struct at_line_row *rows = NULL;
    size_t row_count = at_dwarf_lines_statements(&source->lines, address, &table, &rows);
    size_t count = 0;
    for (size_t i = 0; i < row_count && count < capacity; i++) {
        statements[count] = frame_at(source, table, rows[i].position);
        count += statements[count].file != NULL;
    }
    return count;
}

bool at_source_is_optimised(struct at_source *source, uint64_t address)
{
    struct at_line_position position;
    const struct at_line_table *table = table_at(source, address, &position);
    return table && at_dwarf_scopes_has_call_sites(&source->scopes, table->offset, address);
}

size_t at_source_inlined_in_unit(struct at_source *source, uint64_t address,
                                 const char *const **ret)
{
    struct at_line_position position;
    const struct at_line_table *table = table_at(source, address, &position);
    *ret = NULL;
    return table ? at_dwarf_scopes_inlined(&source->scopes, table->offset, ret) : 0;
}
