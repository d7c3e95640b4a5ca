#include "export/coverage.h"

#include "sample/code.h"
#include "sample/profile.h"
#include "support/text.h"

enum {
    MOST_FRAMES = 128,
    MOST_STATEMENTS = 256, /* at one address */
};

struct instruction {
    struct instruction_key {
        struct at_image *image;
        uint64_t offset;
    } key;
    uint64_t count, taken;
    bool is_conditional;
};

/* One line in one copy of a function, inlined or not. */
struct copied_line {
    struct copied_line_key {
        struct at_line_key place;
        uint64_t copy; /* a hash of the calls through which it was inlined */
    } key;
    struct at_runs runs; /* of its busiest instruction */
    uint64_t branches;
};

/* One line in a symbol. It ran no more often than either figure says. */
struct line_bounds {
    struct at_line_key place;
    struct at_runs instructions; /* the busiest of each copy */
    struct at_runs statements;   /* all that shows a statement to have begun */
};

/* A function's own code in a symbol, or one inlined call. */
struct copy {
    uint64_t hash;
    struct at_covered_function_key function; /* without a name if it is not declared */
    struct copied_line_key call;             /* without a file if it is not inlined */
    struct at_runs entries;                  /* where the debug information says it is entered */
    struct at_runs first;                    /* of its first statement */
    struct at_runs busiest;                  /* of its instructions */
    bool has_run, is_inlined;
    bool is_fragment; /* a part that the compiler split off a function, so to enter it is no call */
};

struct collector {
    struct at_coverage *coverage;
    struct at_exporter *exporter;
    struct at_map instructions;
    struct at_map files; /* from the names in debug information to tidy ones */

    /* Of the current symbol. */
    struct at_map copied_lines, copies, bounds;
    const char *mangled; /* its name, if that is C++'s */
    bool is_fragment;    /* it is a part that the compiler split off a function */
    bool is_optimised;
    struct at_frame statement; /* whose instructions have followed its start without a break */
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

static struct at_runs counted(uint64_t count)
{
    return (struct at_runs){count, .is_counted = true};
}

static void add_runs(struct at_runs *sum, struct at_runs part)
{
    sum->count += part.count;
    sum->is_counted |= part.is_counted;
    sum->may_have_run |= part.may_have_run;
}

static void raise_runs(struct at_runs *most, struct at_runs other)
{
    other.count -= AT_MIN(other.count, most->count);
    add_runs(most, other);
}

/* Of two upper bounds. If only one of them is 0, the other leaves a doubt. */
static struct at_runs lesser_runs(struct at_runs a, struct at_runs b)
{
    return (struct at_runs){AT_MIN(a.count, b.count), a.is_counted && b.is_counted,
                            a.count || b.count || a.may_have_run || b.may_have_run};
}

static struct at_error *raise_line(struct collector *collector, struct copied_line_key key,
                                   struct at_runs runs)
{
    struct copied_line *line = at_map_get(&collector->copied_lines, &key);
    AT_TRY_ALLOC(line);
    raise_runs(&line->runs, runs);
    return NULL;
}

static struct at_error *add_start(struct collector *collector, struct at_line_key place,
                                  struct at_runs runs)
{
    struct line_bounds *bounds = at_map_get(&collector->bounds, &place);
    AT_TRY_ALLOC(bounds);
    add_runs(&bounds->statements, runs);
    return NULL;
}

static struct at_error *key_of(struct collector *collector, const struct at_frame *frame,
                               uint64_t copy, struct copied_line_key *ret)
{
    *ret = (struct copied_line_key){.copy = copy};
    return frame->file ? place_of(collector, frame->file, frame->line, &ret->place) : NULL;
}

static struct at_error *add_branch(struct collector *collector, struct copied_line_key key,
                                   const struct instruction *instruction)
{
    struct copied_line *line = at_map_get(&collector->copied_lines, &key);
    AT_TRY_ALLOC(line);
    struct at_branch_key branch_key = {key.place, line->branches++};
    struct at_covered_branch *branch = at_map_get(&collector->coverage->branches, &branch_key);
    AT_TRY_ALLOC(branch);
    branch->count += instruction->count;
    branch->taken += instruction->taken;
    return NULL;
}

static struct at_error *name_copy(struct collector *collector, const struct at_frame *frame,
                                  struct copy *copy)
{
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

/* A part that was inlined again looks like a call of the function from its own declaration. */
static bool is_own_part(const struct at_frame *call, const struct at_frame *callee)
{
    return call->declaration.linkage_name == callee->declaration.linkage_name &&
           call->line == callee->declaration.line;
}

/*
 * Goes from the function that has an inline stack inwards, and gives the innermost copy. `runs` are
 * those of an instruction of that stack, if there is one, and `proof` those that are its
 * statement's.
 */
static struct at_error *enter_copies(struct collector *collector, const struct at_frame *frames,
                                     size_t depth, struct at_runs runs, struct at_runs proof,
                                     struct copy **ret)
{
    uint64_t hash = 0;
    for (size_t level = depth; level--;) {
        const struct at_frame *frame = &frames[level];
        bool is_inlined = level + 1 < depth;
        struct copied_line_key call = {0};
        if (is_inlined) {
            AT_TRY(key_of(collector, frame + 1, hash, &call));
            hash = hash_call(hash, frame + 1, frame);
        }
        struct copy *copy = *ret = at_map_get(&collector->copies, &hash);
        AT_TRY_ALLOC(copy);
        copy->call = call;
        copy->is_inlined = is_inlined;
        copy->is_fragment = is_inlined ? is_own_part(frame + 1, frame) : collector->is_fragment;
        raise_runs(&copy->busiest, runs);
        copy->has_run |= proof.count > 0;
        if (!copy->first.is_counted)
            copy->first = proof;
        AT_TRY(name_copy(collector, frame, copy));
    }
    return NULL;
}

/* One instruction, and what the debug information says of its address. */
struct step {
    struct at_code_point point;
    struct instruction instruction;
    struct at_frame frames[MOST_FRAMES], statements[MOST_STATEMENTS];
    size_t depth, statement_count;
};

static bool is_same_line(const struct at_frame *a, const struct at_frame *b)
{
    return a->file == b->file && a->line == b->line;
}

static struct at_error *add_statements(struct collector *collector, const struct step *step)
{
    for (size_t i = 0; i < step->statement_count; i++) {
        const struct at_frame *statement = &step->statements[i];
        collector->statement = *statement;
        /* The instruction adds the start of its own statement. */
        if (i + 1 == step->statement_count && is_same_line(statement, &step->frames[0]))
            break;
        struct at_line_key place;
        AT_TRY(place_of(collector, statement->file, statement->line, &place));
        AT_TRY(add_start(collector, place, counted(step->instruction.count)));
    }
    return NULL;
}

/* GCC begins an inlined call with a statement on the line that declares the function. */
static const char *declaring_file(const struct step *step, const struct at_frame *frame)
{
    for (size_t i = 0; i < step->statement_count; i++) {
        if (step->statements[i].line == frame->declaration.line)
            return step->statements[i].file;
    }
    return NULL;
}

static struct at_error *add_entries(struct collector *collector, const struct step *step)
{
    struct at_frame frames[MOST_FRAMES];
    for (size_t index = 0;; index++) {
        size_t depth = at_image_entered_frames(step->point.image, step->point.address, index,
                                               frames, MOST_FRAMES);
        if (!depth)
            return NULL;
        frames[0].file = declaring_file(step, &frames[0]);
        struct copy *copy;
        const struct at_runs none = {0};
        AT_TRY(enter_copies(collector, frames, depth, none, none, &copy));
        add_runs(&copy->entries, counted(step->instruction.count));
    }
}

/* A compiler runs no call or conditional branch speculatively, ahead of its guard. */
static bool stays_in_place(const struct step *step)
{
    enum at_kind kind = at_code_kind(&step->point);
    return step->instruction.is_conditional || kind == AT_KIND_CALL ||
           kind == AT_KIND_INDIRECT_CALL;
}

static struct at_error *add_instruction(struct collector *collector, const struct step *step)
{
    const struct at_frame *frame = &step->frames[0];
    if (frame->file && !is_same_line(frame, &collector->statement))
        collector->statement = (struct at_frame){0};
    bool is_in_statement = frame->file && collector->statement.file;
    struct at_runs runs = counted(step->instruction.count), proof = {0};
    if (is_in_statement || stays_in_place(step))
        proof = runs;
    else
        proof.may_have_run = runs.count > 0;
    struct copy *copy;
    AT_TRY(enter_copies(collector, step->frames, step->depth, runs, proof, &copy));
    if (!frame->file)
        return NULL;
    struct copied_line_key key;
    AT_TRY(key_of(collector, frame, copy->hash, &key));
    AT_TRY(raise_line(collector, key, runs));
    AT_TRY(add_start(collector, key.place, proof));
    /* In optimised code, even the next instruction of the line may be on another path. */
    if (collector->is_optimised)
        collector->statement = (struct at_frame){0};
    return step->instruction.is_conditional ? add_branch(collector, key, &step->instruction) : NULL;
}

/* Whatever its line, an instruction that ran shows that its symbol did, from its first one on. */
static struct at_error *enter_symbol(struct collector *collector, uint64_t count)
{
    struct copy *own = at_map_get(&collector->copies, &(uint64_t){0});
    AT_TRY_ALLOC(own);
    if (!own->entries.is_counted)
        own->entries = counted(count);
    own->has_run |= count > 0;
    return NULL;
}

static struct at_error *add_step(struct collector *collector, struct step *step)
{
    const struct at_code_point *point = &step->point;
    step->depth = at_image_frames(point->image, point->address, step->frames, MOST_FRAMES);
    if (!step->depth)
        return NULL;
    step->statement_count =
        at_image_statements(point->image, point->address, step->statements, MOST_STATEMENTS);
    AT_TRY(enter_symbol(collector, step->instruction.count));
    AT_TRY(add_statements(collector, step));
    AT_TRY(add_entries(collector, step));
    return add_instruction(collector, step);
}

static struct at_runs calls_of(const struct copy *copy)
{
    bool has_entry = copy->entries.is_counted;
    struct at_runs calls = has_entry ? lesser_runs(copy->entries, copy->busiest) : copy->first;
    /* Instructions that ran without the entry were hoisted out of the copy. */
    if (has_entry && !copy->entries.count)
        calls.may_have_run = false;
    if (copy->has_run && !calls.count)
        calls = counted(1);
    return calls;
}

static struct at_error *add_calls(struct collector *collector, struct copied_line_key key,
                                  struct at_runs calls)
{
    AT_TRY(raise_line(collector, key, calls));
    return add_start(collector, key.place, calls);
}

static struct at_error *add_copy(struct collector *collector, const struct copy *copy)
{
    struct at_runs calls = calls_of(copy);
    /* The line of an inlined call may have no instruction of its own. */
    if (copy->call.place.file && !copy->is_fragment)
        AT_TRY(add_calls(collector, copy->call, calls));
    if (!copy->function.name)
        return NULL;
    struct at_covered_function *function =
        at_map_get(&collector->coverage->functions, &copy->function);
    AT_TRY_ALLOC(function);
    function->has_run |= calls.count > 0;
    if (copy->is_fragment) {
        function->calls.is_counted = true;
        return NULL;
    }
    add_runs(&function->calls, calls);
    if (!copy->is_inlined && !function->symbol)
        function->symbol = collector->mangled;
    /* As in gcov, the line that declares a function counts its calls. */
    struct copied_line_key declaration = {copy->function.place, .copy = copy->hash};
    return add_calls(collector, declaration, calls);
}

static struct at_error *add_lines(struct collector *collector)
{
    at_map_for_each (const struct copied_line, copied, &collector->copied_lines) {
        struct line_bounds *bounds = at_map_get(&collector->bounds, &copied->key.place);
        AT_TRY_ALLOC(bounds);
        add_runs(&bounds->instructions, copied->runs);
    }
    at_map_for_each (const struct line_bounds, bounds, &collector->bounds) {
        struct at_covered_line *line = at_map_get(&collector->coverage->lines, &bounds->place);
        AT_TRY_ALLOC(line);
        add_runs(&line->runs, lesser_runs(bounds->instructions, bounds->statements));
        line->is_optimised |= collector->is_optimised;
    }
    return NULL;
}

static struct at_error *finish_symbol(struct collector *collector)
{
    at_map_for_each (const struct copy, copy, &collector->copies)
        AT_TRY(add_copy(collector, copy));
    AT_TRY(add_lines(collector));
    at_map_deinit(&collector->copies);
    at_map_deinit(&collector->copied_lines);
    at_map_deinit(&collector->bounds);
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
    struct step step;
    struct at_code_point *point = &step.point;
    *point = at_binary_code(binary, start);
    collector->statement = (struct at_frame){0};
    for (uint64_t offset = start;
         point->bytes && offset - start < size && point->after >= sizeof(uint16_t);) {
        bool is_code = find_isa(point);
        uint32_t length = is_code ? at_code_size(point) : sizeof(uint16_t);
        if (length > point->after)
            break;
        if (is_code) {
            step.instruction = instruction_at(collector, point, offset);
            AT_TRY(add_step(collector, &step));
        }
        offset += length;
        *point = at_code_move(*point, length);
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
    collector->is_optimised = at_image_is_optimised(binary->image, symbol->address);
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

static void mark_branches(struct at_coverage *coverage)
{
    at_map_for_each (struct at_covered_branch, branch, &coverage->branches) {
        const struct at_covered_line *line = at_map_find(&coverage->lines, &branch->key.place);
        branch->has_known_line = line && at_runs_are_known(line->runs);
    }
}

static void collector_deinit(struct collector *collector)
{
    at_map_deinit(&collector->instructions);
    at_map_deinit(&collector->files);
    at_map_deinit(&collector->copied_lines);
    at_map_deinit(&collector->copies);
    at_map_deinit(&collector->bounds);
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
        .bounds = AT_MAP_INIT(struct at_line_key, struct line_bounds),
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
    mark_branches(coverage);
    return NULL;
}

void at_coverage_deinit(struct at_coverage *coverage)
{
    at_map_deinit(&coverage->lines);
    at_map_deinit(&coverage->functions);
    at_map_deinit(&coverage->branches);
}
