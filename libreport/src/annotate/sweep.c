/*
 * Mapping symbols say exactly what the bytes are. Without them, the instruction set is that of the
 * nearest code that ran, and data is whatever an earlier instruction loads. The trace overrules
 * both.
 */
#include "annotate/sweep.h"

enum {
    LONGEST_LISTING = 1 << 20, /* rows; a symbol without a size can reach far */
    HALFWORD = 2,
    WORD = 4,
};

struct sweep {
    const struct at_annotation *annotation;
    const at_landmarks *landmarks;
    size_t next;            /* the first landmark beyond the address in hand */
    enum at_isa traced_isa; /* of the last landmark that has one, or else of the first */
    bool has_traced_isa;
    struct at_map literals; /* the address of each word that is loaded */
};

static const struct at_mark *mark_at(const struct at_annotation *annotation, uint64_t address)
{
    struct at_image *image = annotation->binary.image;
    return image ? at_image_mark(image, address) : NULL;
}

bool at_annotation_lacks_isa(const struct at_annotation *annotation)
{
    struct at_image *image = annotation->binary.image;
    if (image && at_image_is_64_bit(image))
        return false;
    const struct at_mark *mark = mark_at(annotation, annotation->addresses.start);
    return !mark || (!mark->is_exact && mark->end < annotation->addresses.end);
}

static void note_isa(struct sweep *sweep, const struct at_landmark *landmark)
{
    if (!landmark->has_isa)
        return;
    sweep->traced_isa = landmark->isa;
    sweep->has_traced_isa = true;
}

/* Returns whether one of them is at the address itself. */
static bool pass_landmarks(struct sweep *sweep, uint64_t address)
{
    bool is_known = false;
    for (; sweep->next < sweep->landmarks->count; sweep->next++) {
        const struct at_landmark *landmark = &sweep->landmarks->items[sweep->next];
        if (landmark->address > address)
            break;
        note_isa(sweep, landmark);
        is_known = landmark->address == address;
    }
    return is_known;
}

static enum at_isa isa_at(const struct sweep *sweep, const struct at_mark *mark)
{
    static const enum at_isa marked[] = {
        [AT_CONTENT_A64] = AT_ISA_A64,
        [AT_CONTENT_A32] = AT_ISA_A32,
        [AT_CONTENT_T32] = AT_ISA_T32,
    };
    if (mark && mark->content != AT_CONTENT_DATA)
        return marked[mark->content];
    if (sweep->has_traced_isa)
        return sweep->traced_isa;
    struct at_image *image = sweep->annotation->binary.image;
    return image && !at_image_is_64_bit(image) ? AT_ISA_A32 : AT_ISA_A64;
}

static bool is_data(const struct sweep *sweep, const struct at_mark *mark, uint64_t address)
{
    if (mark && mark->is_exact)
        return mark->content == AT_CONTENT_DATA;
    uint64_t word = address - address % WORD;
    return at_map_find(&sweep->literals, &word);
}

/* How far a row may reach: not over an instruction that ran, nor out of its mark or its bytes. */
static uint64_t room_at(const struct sweep *sweep, const struct at_mark *mark,
                        const struct at_code_point *point)
{
    uint64_t room = point->bytes ? point->after : WORD;
    if (sweep->next < sweep->landmarks->count)
        room = AT_MIN(room, sweep->landmarks->items[sweep->next].address - point->address);
    return mark && mark->is_exact ? AT_MIN(room, mark->end - point->address) : room;
}

/* The widest unit that is aligned and fits. */
static uint32_t size_of_data(uint64_t address, uint64_t room)
{
    uint32_t size = WORD;
    while (size > room || address % size)
        size /= 2;
    return size;
}

static struct at_error *note_literal(struct sweep *sweep, const struct at_code_point *point)
{
    struct at_window literal = at_code_literal(point);
    for (uint64_t word = literal.start; word < literal.end; word += WORD)
        AT_TRY_ALLOC(at_map_get(&sweep->literals, &word));
    return NULL;
}

static struct at_error *read_row(struct sweep *sweep, struct at_instruction *row)
{
    uint64_t address = row->key.address;
    bool ran = pass_landmarks(sweep, address);
    const struct at_mark *mark = mark_at(sweep->annotation, address);
    struct at_code_point point = at_annotation_code(sweep->annotation, address);
    row->isa = point.isa = isa_at(sweep, mark);
    row->size = at_code_size(&point);
    uint64_t room = room_at(sweep, mark, &point);
    bool is_aligned = address % (point.isa == AT_ISA_T32 ? HALFWORD : WORD) == 0;
    row->is_data = row->size > room || !is_aligned || (!ran && is_data(sweep, mark, address));
    if (row->is_data)
        row->size = size_of_data(address, room);
    return row->is_data || !point.bytes ? NULL : note_literal(sweep, &point);
}

/* A range that the user gave may start inside an instruction. The listing starts with the next. */
static uint64_t find_start(const struct sweep *sweep)
{
    const struct at_annotation *annotation = sweep->annotation;
    uint64_t start = annotation->addresses.start;
    if (annotation->function)
        return start;
    const struct at_mark *mark = mark_at(annotation, start);
    if (isa_at(sweep, mark) != AT_ISA_T32)
        return start + -start % WORD;
    start += start % HALFWORD;
    struct at_code_point point = at_annotation_code(annotation, start);
    if (mark)
        point.before = AT_MIN(point.before, start - mark->start);
    at_vector_for_each (landmark, sweep->landmarks) {
        if (landmark->address == start)
            return start;
    }
    return at_code_is_boundary(&point) ? start : start + HALFWORD;
}

static int compare_landmarks(const void *left, const void *right)
{
    const struct at_landmark *a = left, *b = right;
    return AT_COMPARE(a->address, b->address) ?: AT_COMPARE(a->isa, b->isa);
}

static void sweep_deinit(struct sweep *sweep)
{
    at_map_deinit(&sweep->literals);
}

struct at_error *at_annotation_sweep(struct at_annotation *annotation, at_landmarks *landmarks)
{
    at_vector_sort(landmarks, compare_landmarks);
    AT_AUTO(sweep_deinit)
    struct sweep sweep = {annotation, landmarks, .literals = AT_MAP_INIT(uint64_t, uint64_t)};
    for (size_t i = 0; i < landmarks->count && !sweep.has_traced_isa; i++)
        note_isa(&sweep, &landmarks->items[i]);
    struct at_instruction row = {.key = annotation->names};
    row.counters.sampling.basis = annotation->counters.sampling.basis;
    row.key.address = find_start(&sweep);
    while (at_window_holds(annotation->addresses, row.key.address) &&
           annotation->code.count < LONGEST_LISTING) {
        AT_TRY(read_row(&sweep, &row));
        AT_TRY_ALLOC(at_vector_push(&annotation->code, row));
        row.key.address += row.size;
    }
    return NULL;
}
