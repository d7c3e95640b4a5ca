#include "export/coverage.h"

#include "sample/code.h"
#include "sample/profile.h"
#include "support/text.h"

enum {
    MOST_FRAMES = 128
};

struct instruction {
    struct instruction_key {
        struct at_image *image;
        uint64_t offset;
    } key;
    uint64_t count, taken;
    bool is_conditional;
};

/* One line in one copy of a function, inlined or not. It ran as often as its busiest instruction.
 */
struct copied_line {
    struct copied_line_key {
        struct at_line_key place;
        uint64_t copy; /* a hash of the calls through which it was inlined */
    } key;
    uint64_t count, branches;
};

struct collector {
    struct at_coverage *coverage;
    struct at_exporter *exporter;
    struct at_map instructions;
    struct at_map files;                /* from the names in debug information to tidy ones */
    struct at_map copied_lines, copies; /* of the current symbol */
    const char *mangled;                /* its name, if that is C++'s */
    bool is_fragment;                   /* it is a part that the compiler split off a function */
};

/* Units spell one header's path in many ways, and a report must have it once. */
static void tidy_path(struct at_buffer *out, const char *path)
{
    size_t fixed = *path == '/'; /* the bytes that no ".." can take away */
    at_buffer_append(out, path, fixed);
    while (*(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        bool is_parent = length == 2 && at_starts_with(path, "..");
        if (is_parent && out->size > fixed) {
            for (out->size--; out->size > fixed && out->data[out->size - 1] != '/';)
                out->size--;
        } else if (length != 1 || *path != '.') {
            at_buffer_append(out, path, length);
            at_buffer_text(out, path[length] ? "/" : "");
            fixed = is_parent ? out->size : fixed;
        }
        path += length;
    }
}

static struct at_error *place_of(struct collector *collector, const char *file, uint32_t line,
                                 struct at_line_key *ret)
{
    struct at_copy *known = at_map_get(&collector->files, &file);
    AT_TRY_ALLOC(known);
    if (!known->interned) {
        AT_AUTO(at_buffer_deinit) struct at_buffer path = {0};
        tidy_path(&path, file);
        known->interned = at_exporter_name(collector->exporter, at_buffer_string(&path));
        AT_TRY_ALLOC(known->interned && !path.failed);
    }
    *ret = (struct at_line_key){known->interned, line};
    return NULL;
}

static struct at_error *raise_line(struct collector *collector, struct copied_line_key key,
                                   uint64_t count)
{
    struct copied_line *line = at_map_get(&collector->copied_lines, &key);
    AT_TRY_ALLOC(line);
    line->count = AT_MAX(line->count, count);
    return NULL;
}

static struct at_error *add_branch(struct collector *collector, struct copied_line_key key,
                                   const struct instruction *instruction)
{
    struct copied_line *line = at_map_find(&collector->copied_lines, &key);
    struct at_branch_key branch_key = {key.place, line->branches++};
    struct at_covered_branch *branch = at_map_get(&collector->coverage->branches, &branch_key);
    AT_TRY_ALLOC(branch);
    branch->count += instruction->count;
    branch->taken += instruction->taken;
    return NULL;
}

/* A copy of a function is entered as often as its first instruction runs. */
struct copy {
    uint64_t hash;
    struct at_covered_function_key function; /* without a name if it is not declared */
    uint64_t entries;
    bool has_run, is_inlined;
};

static struct at_error *enter_copy(struct collector *collector, const struct at_frame *frame,
                                   uint64_t hash, uint64_t count, struct copy **ret)
{
    struct copy *copy = *ret = at_map_find(&collector->copies, &hash);
    if (!copy) {
        AT_TRY_ALLOC(copy = *ret = at_map_add(&collector->copies, &hash));
        copy->entries = count;
    }
    copy->has_run |= count > 0;
    const char *name = frame->declaration.linkage_name ?: frame->function;
    if (copy->function.name || !frame->file || !name)
        return NULL;
    AT_TRY_ALLOC(copy->function.name = at_exporter_name(collector->exporter, name));
    return place_of(collector, frame->file, frame->declaration.line ?: frame->line,
                    &copy->function.place);
}

static uint64_t hash_call(uint64_t caller, const struct at_frame *call,
                          const struct at_frame *callee)
{
    uint64_t hash = at_hash_mix(caller + 1, (uint64_t)call->line << 32 | call->column);
    hash = at_hash_mix(hash, call->discriminator);
    return at_hash_mix(hash, (uintptr_t)callee->declaration.linkage_name);
}

/* Goes from the function that has the instruction inwards, through those that were inlined. */
static struct at_error *add_instruction(struct collector *collector, const struct at_frame *frames,
                                        size_t depth, const struct instruction *instruction)
{
    struct copied_line_key caller = {0}, key = {0};
    for (size_t level = depth; level--;) {
        const struct at_frame *frame = &frames[level];
        bool is_inlined = level + 1 < depth;
        key = (struct copied_line_key){.copy = is_inlined ? hash_call(caller.copy, frame + 1, frame)
                                                          : 0};
        struct copy *copy;
        AT_TRY(enter_copy(collector, frame, key.copy, instruction->count, &copy));
        copy->is_inlined = is_inlined;
        /* The line of an inlined call may have no instruction of its own. */
        if (caller.place.file)
            AT_TRY(raise_line(collector, caller, AT_MAX(copy->entries, copy->has_run)));
        if (frame->file)
            AT_TRY(place_of(collector, frame->file, frame->line, &key.place));
        caller = key;
    }
    if (!key.place.file)
        return NULL;
    AT_TRY(raise_line(collector, key, instruction->count));
    return instruction->is_conditional ? add_branch(collector, key, instruction) : NULL;
}

static struct at_error *add_copy(struct collector *collector, const struct copy *copy)
{
    if (!copy->function.name)
        return NULL;
    struct at_covered_function *function =
        at_map_get(&collector->coverage->functions, &copy->function);
    AT_TRY_ALLOC(function);
    function->has_run |= copy->has_run;
    if (!copy->is_inlined && collector->is_fragment)
        return NULL;
    uint64_t calls = AT_MAX(copy->entries, copy->has_run);
    function->calls += calls;
    if (!copy->is_inlined && !function->symbol)
        function->symbol = collector->mangled;
    /* As in gcov, the line that declares a function counts its calls. */
    return raise_line(collector, (struct copied_line_key){copy->function.place, copy->hash}, calls);
}

static struct at_error *finish_symbol(struct collector *collector)
{
    at_map_for_each (const struct copy, copy, &collector->copies)
        AT_TRY(add_copy(collector, copy));
    at_map_for_each (const struct copied_line, copied, &collector->copied_lines) {
        struct at_covered_line *line = at_map_get(&collector->coverage->lines, &copied->key.place);
        AT_TRY_ALLOC(line);
        line->count += copied->count;
    }
    at_map_deinit(&collector->copies);
    at_map_deinit(&collector->copied_lines);
    return NULL;
}

static struct instruction instruction_at(const struct collector *collector,
                                         const struct at_code_point *point, uint64_t offset)
{
    struct instruction_key key = {point->image, offset};
    const struct instruction *ran = at_map_find(&collector->instructions, &key);
    struct instruction instruction = ran ? *ran : (struct instruction){0};
    instruction.is_conditional |= at_code_kind(point) == AT_KIND_CONDITIONAL;
    return instruction;
}

/* False for constants among the code. */
static bool find_isa(struct at_code_point *point)
{
    const struct at_mark *mark = at_image_mark(point->image, point->address);
    if (mark && mark->content == AT_CONTENT_T32)
        point->isa = AT_ISA_T32;
    else
        point->isa = at_image_is_64_bit(point->image) ? AT_ISA_A64 : AT_ISA_A32;
    return !mark || mark->content != AT_CONTENT_DATA;
}

static struct at_error *add_code(struct collector *collector, const struct at_binary *binary,
                                 uint64_t start, uint64_t size)
{
    struct at_code_point point = at_binary_code(binary, start);
    struct at_frame frames[MOST_FRAMES];
    for (uint64_t offset = start;
         point.bytes && offset - start < size && point.after >= sizeof(uint16_t);) {
        bool is_code = find_isa(&point);
        uint32_t step = is_code ? at_code_size(&point) : sizeof(uint16_t);
        if (step > point.after)
            break;
        size_t depth =
            is_code ? at_image_frames(point.image, point.address, frames, MOST_FRAMES) : 0;
        if (depth) {
            struct instruction instruction = instruction_at(collector, &point, offset);
            AT_TRY(add_instruction(collector, frames, depth, &instruction));
        }
        offset += step;
        point = at_code_move(point, step);
    }
    return finish_symbol(collector);
}

static struct at_error *add_symbol(struct collector *collector, const struct at_binary *binary,
                                   const struct at_symbol *symbol)
{
    struct at_site site = {.dso = binary->path, .function = symbol};
    uint64_t offset;
    if (!at_filter_keeps_site(collector->exporter->request->code, &site) ||
        !at_image_offset(binary->image, symbol->address, &offset))
        return NULL;
    const char *name = symbol->linkage_name;
    collector->mangled = at_starts_with(name, "_Z") && !strchr(name, '.') ? name : NULL;
    collector->is_fragment = strstr(name, ".cold") || strstr(name, ".part.");
    return add_code(collector, binary, offset, symbol->size);
}

struct used_image {
    struct at_image *image;
    const struct at_binary *binary; /* one that has it */
};

static struct at_error *use_binary(struct at_map *images, const struct at_binary *binary)
{
    struct used_image *used = at_map_get(images, &binary->image);
    AT_TRY_ALLOC(used);
    used->binary = binary;
    return NULL;
}

static struct at_error *count_instructions(struct collector *collector, struct at_map *ret_images)
{
    struct at_exporter *exporter = collector->exporter;
    AT_AUTO(at_profile_deinit) struct at_profile profile;
    AT_TRY(at_profile_init(&profile, exporter->session,
                           &(struct at_profile_request){.each_instruction = true},
                           exporter->account));
    exporter->saw_code = profile.cells.count;
    at_vector_for_each (cell, &profile.cells) {
        struct instruction_key key = {at_session_image(exporter->session, cell->place.binary),
                                      cell->place.offset};
        if (!key.image)
            continue;
        AT_TRY(use_binary(ret_images, &exporter->session->binaries.items[cell->place.binary]));
        struct instruction *instruction = at_map_get(&collector->instructions, &key);
        AT_TRY_ALLOC(instruction);
        instruction->count += cell->counts.instructions;
        instruction->taken += cell->counts.taken;
        instruction->is_conditional |= cell->kind == AT_KIND_CONDITIONAL;
    }
    return NULL;
}

/* A binary that --dso names is covered even if none of it ran. */
static struct at_error *choose_binaries(const struct at_exporter *exporter, struct at_map *images)
{
    const struct at_filter *filter = exporter->request->code;
    if (!at_filter_has(filter, AT_DIM_DSO) || !exporter->saw_code)
        return NULL;
    at_map_deinit(images);
    at_vector_for_each (binary, &exporter->session->binaries) {
        if (binary->image &&
            at_filter_keeps_name(filter, AT_DIM_DSO, binary->path, at_basename(binary->path)))
            AT_TRY(use_binary(images, binary));
    }
    return NULL;
}

static void collector_deinit(struct collector *collector)
{
    at_map_deinit(&collector->instructions);
    at_map_deinit(&collector->files);
    at_map_deinit(&collector->copied_lines);
    at_map_deinit(&collector->copies);
}

struct at_error *at_coverage_init(struct at_coverage *coverage, struct at_exporter *exporter)
{
    *coverage = (struct at_coverage){
        .lines = AT_MAP_INIT(struct at_line_key, struct at_covered_line),
        .functions = AT_MAP_INIT(struct at_covered_function_key, struct at_covered_function),
        .branches = AT_MAP_INIT(struct at_branch_key, struct at_covered_branch),
    };
    AT_AUTO(collector_deinit)
    struct collector collector = {
        .coverage = coverage,
        .exporter = exporter,
        .instructions = AT_MAP_INIT(struct instruction_key, struct instruction),
        .files = AT_COPIES_INIT,
        .copied_lines = AT_MAP_INIT(struct copied_line_key, struct copied_line),
        .copies = AT_MAP_INIT(uint64_t, struct copy),
    };
    AT_AUTO(at_map_deinit) struct at_map images = AT_MAP_INIT(struct at_image *, struct used_image);
    AT_TRY(count_instructions(&collector, &images));
    AT_TRY(choose_binaries(exporter, &images));
    at_map_for_each (const struct used_image, used, &images) {
        /* Looking a place up is what has the binary's state checked and reported. */
        struct at_place start = {0, (uint32_t)(used->binary - exporter->session->binaries.items)};
        struct at_site site;
        AT_TRY(at_session_site(exporter->session, start, AT_DETAIL_FUNCTION, &site));
        for (size_t i = 0, count = at_image_function_count(used->image); i < count; i++)
            AT_TRY(add_symbol(&collector, used->binary, at_image_function_at(used->image, i)));
    }
    return NULL;
}

void at_coverage_deinit(struct at_coverage *coverage)
{
    at_map_deinit(&coverage->lines);
    at_map_deinit(&coverage->functions);
    at_map_deinit(&coverage->branches);
}
