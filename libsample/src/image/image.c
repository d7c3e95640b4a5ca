/* Queries on one image, each of which first loads what it needs. */
#include <elfutils/libdwelf.h>

#include "image/internal.h"
#include "image/listings.h"
#include "image/zip.h"

struct at_image *at_image_create(struct at_image_set *set, const struct at_image_request *request)
{
    struct at_image *image = calloc(1, sizeof(*image));
    if (!image)
        return NULL;
    image->set = set;
    image->request = *request;
    pthread_mutex_init(&image->lock, NULL);
    return image;
}

void at_image_destroy(struct at_image *image)
{
    if (!image)
        return;
    at_vector_for_each (text, &image->texts)
        at_file_deinit(&text->file);
    at_vector_deinit(&image->texts);
    dwarf_end(image->dwarf);
    dwarf_end(image->supplement_dwarf);
    at_source_deinit(&image->source);
    at_vector_deinit(&image->marks);
    at_symbols_deinit(&image->symbols);
    at_elf_deinit(&image->supplement);
    at_elf_deinit(&image->minimal);
    at_elf_deinit(&image->debug);
    at_elf_deinit(&image->kcore);
    at_elf_deinit(&image->elf);
    at_vector_deinit(&image->segments);
    at_vector_deinit(&image->extents);
    at_vector_deinit(&image->unlinked);
    at_arena_deinit(&image->arena);
    pthread_mutex_destroy(&image->lock);
    free(image);
}

struct at_image_set *at_image_owner(const struct at_image *image)
{
    return image->set;
}

unsigned at_image_threads(const struct at_image *image)
{
    return image->set->threads;
}

static void locate(struct at_image *image)
{
    at_image_find(image);
    if (!at_image_lay_out(image))
        image->set->starved = true;
    if (image->status.from_kcore && image->status.state != AT_IMAGE_FOUND) {
        image->status.state = AT_IMAGE_FOUND;
        image->status.found_path = image->request.kcore_dir;
        image->status.reason = NULL;
    }
}

/* The binary if it has what is wanted, else its debug file if that has, else the binary. */
static struct at_elf *file_with(struct at_image *image, bool (*has)(const struct at_elf *))
{
    if (has(&image->elf))
        return &image->elf;
    if (!image->sought_debug) {
        image->sought_debug = true;
        at_image_find_debug(image);
        if (image->debug.header.e_type == ET_REL && !at_module_lay_out(&image->debug, &image->elf))
            image->set->starved = true;
    }
    return has(&image->debug) ? &image->debug : &image->elf;
}

static bool read_elf_symbols(struct at_image *image)
{
    const struct at_elf *names = file_with(image, at_elf_has_symtab);
    if (!at_elf_has_symtab(names)) {
        /* If the section is damaged, the file counts as stripped. */
        struct at_error *error = at_elf_init_debugdata(&image->minimal, &image->elf);
        if (error == at_error_no_memory())
            return false;
        at_error_destroy(error);
    }
    return at_symbols_read_elf(&image->symbols, &image->elf, names, &image->minimal);
}

static bool read_symbols(struct at_image *image)
{
    struct at_symbols *symbols = &image->symbols;
    if (image->elf.handle)
        return read_elf_symbols(image);
    if (image->request.type == AT_IMAGE_KERNEL_SYMBOL) {
        struct at_raw_symbol only = {.name = image->request.path, .size = image->request.size};
        symbols->complete = true;
        return at_symbol_table_add(&symbols->functions, only);
    }
    if (!image->listing)
        return true;
    if (image->request.type == AT_IMAGE_JIT)
        return at_symbols_read_perf_map(symbols, image->listing);
    if (image->request.type == AT_IMAGE_KERNEL)
        return at_symbols_read_kallsyms(symbols, image->listing, NULL, 0);
    return at_symbols_read_kallsyms(symbols, image->listing, image->module, image->load_address);
}

static void load_symbols(struct at_image *image)
{
    if (!read_symbols(image) || !at_symbols_finish(&image->symbols)) {
        at_symbols_deinit(&image->symbols);
        image->set->starved = true;
    }
}

static void load_marks(struct at_image *image)
{
    if (image->elf.handle && !at_marks_read(&image->marks, file_with(image, at_elf_has_symtab))) {
        at_vector_deinit(&image->marks);
        image->set->starved = true;
    }
}

static void load_source(struct at_image *image)
{
    if (!image->elf.handle)
        return;
    struct at_elf *elf = file_with(image, at_elf_has_dwarf);
    if (!at_elf_has_dwarf(elf) || (elf->header.e_type == ET_REL && !at_module_relocate_dwarf(elf)))
        return;
    const char *link;
    struct at_build_id id;
    bool is_split = at_source_supplement_link(elf, &link, &id);
    if (is_split) {
        const char *path = elf == &image->debug ? image->debug_path : image->status.found_path;
        at_image_find_supplement(image, path, link, &id);
    }
    at_source_load(&image->source, elf, is_split ? &image->supplement : NULL, &image->set->threads,
                   &image->set->starved);
}

static void open_libdw(struct at_image *image)
{
    if (!image->source.is_loaded || image->source.lacks_supplement)
        return;
    /* Left to itself, libdw would open whatever the link names, and not check its build id. */
    if (image->supplement.handle) {
        at_dwarf_file_lend(&image->source.supplement, &image->supplement);
        image->supplement_dwarf = dwarf_begin_elf(image->supplement.handle, DWARF_C_READ, NULL);
        if (!image->supplement_dwarf)
            return;
    }
    const struct at_elf *elf = file_with(image, at_elf_has_dwarf);
    at_dwarf_file_lend(&image->source.own, elf);
    image->dwarf = dwarf_begin_elf(elf->handle, DWARF_C_READ, NULL);
    if (image->dwarf && image->supplement_dwarf)
        dwarf_setalt(image->dwarf, image->supplement_dwarf);
}

/* Every stage begins with finding the files. `load` is NULL for that alone. */
static void run_stage(struct at_image *image, atomic_bool *done, void (*load)(struct at_image *))
{
    pthread_mutex_lock(&image->lock);
    if (!image->located)
        locate(image);
    image->located = true;
    if (load && !*done)
        load(image);
    *done = true;
    pthread_mutex_unlock(&image->lock);
}

static void need(struct at_image *image, atomic_bool *done, void (*load)(struct at_image *))
{
    if (AT_LIKELY(*done))
        return;
    /* A kernel object is linked against the kernel's symbols. */
    struct at_image *kernel = image->request.kernel;
    if (kernel)
        run_stage(kernel, &kernel->has_symbols, load_symbols);
    run_stage(image, done, load);
}

const struct at_image_status *at_image_status(struct at_image *image)
{
    need(image, &image->located, NULL);
    return &image->status;
}

struct at_image_files at_image_files(struct at_image *image)
{
    need(image, &image->has_symbols, load_symbols);
    need(image, &image->has_source, load_source);
    struct at_image_files files = {.type = image->request.type,
                                   .listing = image->listing,
                                   .debug = image->debug_path,
                                   .supplement = image->supplement_path,
                                   .supplement_id = image->supplement.build_id};
    if (files.type == AT_IMAGE_VDSO)
        files.vdso = image->elf.bytes;
    else if (image->elf.handle)
        files.binary = image->status.found_path;
    const char *member = files.binary ? strstr(files.binary, AT_ZIP_SEPARATOR) : NULL;
    if (member && image->elf.copy)
        files.zip_length = (size_t)(member - files.binary);
    return files;
}

bool at_image_address(struct at_image *image, uint64_t offset, uint64_t *ret)
{
    if (at_image_status(image)->state != AT_IMAGE_FOUND)
        return false;
    if (!at_image_is_mapped_file(image->request.type)) {
        *ret = offset - image->slide;
        return true;
    }
    /* The zero-filled tail of a segment counts only where no other segment has bytes. */
    const struct at_segment *best = NULL;
    at_vector_for_each (segment, &image->segments) {
        uint64_t within = offset - segment->offset;
        if (within < segment->size || (!best && within < segment->memory_size))
            best = segment;
    }
    if (best)
        *ret = best->address + (offset - best->offset);
    return best;
}

bool at_image_offset(struct at_image *image, uint64_t address, uint64_t *ret)
{
    if (at_image_status(image)->state != AT_IMAGE_FOUND)
        return false;
    if (!at_image_is_mapped_file(image->request.type)) {
        *ret = address + image->slide;
        return true;
    }
    at_vector_for_each (segment, &image->segments) {
        if (address - segment->address < segment->memory_size) {
            *ret = segment->offset + (address - segment->address);
            return true;
        }
    }
    return false;
}

bool at_image_position(struct at_image *image, uint64_t address, uint64_t *ret)
{
    need(image, &image->located, NULL);
    if (!image->elf.handle)
        return false;
    at_vector_for_each (segment, &image->segments) {
        uint64_t within = address - segment->address;
        if (within < segment->memory_size) {
            *ret = segment->position + within;
            return true;
        }
    }
    return false;
}

bool at_image_is_64_bit(struct at_image *image)
{
    need(image, &image->located, NULL);
    return image->elf.header.e_machine != EM_ARM;
}

size_t at_image_segments(struct at_image *image, const struct at_segment **ret)
{
    need(image, &image->located, NULL);
    *ret = image->segments.items;
    return image->segments.count;
}

struct at_span at_image_code(struct at_image *image, uint64_t offset)
{
    need(image, &image->located, NULL);
    at_vector_for_each (extent, &image->extents) {
        uint64_t within = offset - extent->offset;
        if (within < extent->bytes.size)
            return (struct at_span){extent->bytes.data + within, extent->bytes.size - within};
    }
    return (struct at_span){0};
}

bool at_image_clip_to_linked(struct at_image *image, uint64_t offset, uint64_t *start,
                             uint64_t *end)
{
    need(image, &image->located, NULL);
    const uint64_t *calls = image->unlinked.items;
    size_t before = at_count_up_to(calls, image->unlinked.count, sizeof(*calls), offset);
    if (before && offset - calls[before - 1] < sizeof(uint32_t))
        return false;
    if (before)
        *start = AT_MAX(*start, calls[before - 1] + sizeof(uint32_t));
    if (before < image->unlinked.count)
        *end = AT_MIN(*end, calls[before]);
    return true;
}

/* Most symbols are never looked at, so each is demangled when it is first handed out. */
static const struct at_symbol *with_name(struct at_image *image, struct at_symbol *symbol)
{
    if (!symbol || AT_LIKELY(__atomic_load_n(&symbol->name, __ATOMIC_ACQUIRE)))
        return symbol;
    pthread_mutex_lock(&image->lock);
    if (!symbol->name) {
        const char *name = at_demangle(&image->symbols.names, symbol->linkage_name);
        if (!name)
            image->set->starved = true;
        __atomic_store_n(&symbol->name, name ? name : symbol->linkage_name, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&image->lock);
    return symbol;
}

const struct at_symbol *at_image_function(struct at_image *image, uint64_t address)
{
    need(image, &image->has_symbols, load_symbols);
    return with_name(image, at_symbol_table_find(&image->symbols.functions, address));
}

static void clip_at(uint64_t boundary, uint64_t offset, uint64_t *first, uint64_t *last)
{
    if (boundary <= offset)
        *first = AT_MAX(*first, boundary);
    else
        *last = AT_MIN(*last, boundary - 1);
}

void at_image_clip_to_function(struct at_image *image, uint64_t offset, uint64_t *first,
                               uint64_t *last)
{
    uint64_t address = 0;
    bool has_address = at_image_address(image, offset, &address);
    at_vector_for_each (segment, &image->segments) {
        clip_at(segment->offset, offset, first, last);
        clip_at(segment->offset + segment->size, offset, first, last);
        clip_at(segment->offset + segment->memory_size, offset, first, last);
    }
    if (!has_address)
        return;
    need(image, &image->has_symbols, load_symbols);
    struct at_reach reach = at_address_ranges_reach(&image->symbols.functions.ranges, address);
    *first = offset - AT_MIN(reach.below, offset - *first);
    *last = offset + AT_MIN(reach.above, *last - offset);
}

const struct at_mark *at_image_mark(struct at_image *image, uint64_t address)
{
    need(image, &image->has_marks, load_marks);
    return at_marks_find(&image->marks, address);
}

const struct at_symbol *at_image_variable(struct at_image *image, uint64_t address)
{
    need(image, &image->has_symbols, load_symbols);
    return with_name(image, at_symbol_table_find(&image->symbols.variables, address));
}

bool at_image_names_all(struct at_image *image)
{
    need(image, &image->has_symbols, load_symbols);
    return image->symbols.complete;
}

bool at_image_is_stripped(struct at_image *image)
{
    need(image, &image->has_symbols, load_symbols);
    /* A vDSO always is, and users can do nothing about that. */
    if (!image->elf.handle || image->symbols.complete || image->request.type == AT_IMAGE_VDSO)
        return false;
    /* A bare image of memory in an ELF wrapper never had symbols. */
    const GElf_Ehdr *header = &image->elf.header;
    return header->e_shnum || header->e_type == ET_DYN || image->elf.build_id.size;
}

size_t at_image_function_count(struct at_image *image)
{
    need(image, &image->has_symbols, load_symbols);
    return image->symbols.functions.list.count;
}

const struct at_symbol *at_image_function_at(struct at_image *image, size_t index)
{
    if (index >= at_image_function_count(image))
        return NULL;
    return with_name(image, &image->symbols.functions.list.items[index]);
}

const char *at_image_linkage_name_at(struct at_image *image, size_t index)
{
    if (index >= at_image_function_count(image))
        return NULL;
    return image->symbols.functions.list.items[index].linkage_name;
}

size_t at_image_aliases(struct at_image *image, const struct at_alias **ret)
{
    need(image, &image->has_symbols, load_symbols);
    *ret = image->symbols.functions.aliases.items;
    return image->symbols.functions.aliases.count;
}

Dwarf *at_image_dwarf(struct at_image *image)
{
    need(image, &image->has_source, load_source);
    /* This needs no lock, so the threads that would wait for libdw can help. */
    if (!image->has_libdw && image->source.is_loaded)
        at_dwarf_sections_inflate(&image->source.own.sections, AT_DEBUG_SECTIONS);
    need(image, &image->has_libdw, open_libdw);
    return image->dwarf;
}

void at_image_load_inlining(struct at_image *image)
{
    need(image, &image->has_source, load_source);
    if (image->source.is_loaded)
        at_dwarf_units_list(&image->source.own.units);
}

size_t at_image_inlined_in_unit(struct at_image *image, uint64_t address, const char *const **ret)
{
    need(image, &image->has_source, load_source);
    return at_source_inlined_in_unit(&image->source, address, ret);
}

bool at_image_line(struct at_image *image, uint64_t address, struct at_frame *ret)
{
    need(image, &image->has_source, load_source);
    return at_source_line(&image->source, address, ret);
}

size_t at_image_call_lines(struct at_image *image, uint64_t address, struct at_frame *frames,
                           size_t capacity)
{
    need(image, &image->has_source, load_source);
    return at_source_frames(&image->source, address, false, frames, capacity);
}

size_t at_image_frames(struct at_image *image, uint64_t address, struct at_frame *frames,
                       size_t capacity)
{
    need(image, &image->has_source, load_source);
    size_t count = at_source_frames(&image->source, address, true, frames, capacity);
    if (count == 1 && !frames[0].function) {
        /* Assembly has lines, but often no entries for its functions. */
        const struct at_symbol *symbol = at_image_function(image, address);
        frames[0].function = symbol ? symbol->name : NULL;
    }
    return count;
}

size_t at_image_entered_frames(struct at_image *image, uint64_t address, size_t index,
                               struct at_frame *frames, size_t capacity)
{
    need(image, &image->has_source, load_source);
    return at_source_entered_frames(&image->source, address, index, frames, capacity);
}

size_t at_image_statements(struct at_image *image, uint64_t address, struct at_frame *statements,
                           size_t capacity)
{
    need(image, &image->has_source, load_source);
    return at_source_statements(&image->source, address, statements, capacity);
}

bool at_image_is_optimised(struct at_image *image, uint64_t address)
{
    need(image, &image->has_source, load_source);
    return at_source_is_optimised(&image->source, address);
}
