/* Stacks for flame graphs: one on each line, outermost first, and then its weight. */
#include <inttypes.h>

#include "export/calls.h"
#include "report/escape.h"

enum {
    MOST_INLINED = 64
};

/* A stack is a name on top of a shorter stack. Its id is its index plus one; 0 is no stack. */
struct node {
    struct node_key {
        uint64_t below;
        const char *name;
    } key;
    uint64_t weight;
};

/* SPE's records at one place. */
struct spot {
    struct spot_key {
        const char *comm;
        uint64_t offset, binary;
    } key;
    uint64_t records;
};

struct folder {
    struct at_exporter *exporter;
    struct at_map nodes, spots;
};

static struct node *node_of(const struct folder *folder, uint64_t id)
{
    return at_map_at(&folder->nodes, id - 1);
}

static struct at_error *push(struct folder *folder, const char *interned, uint64_t *id)
{
    struct node_key key = {*id, interned};
    struct node *node = interned ? at_map_get(&folder->nodes, &key) : NULL;
    AT_TRY_ALLOC(node);
    *id = at_map_index(&folder->nodes, node) + 1;
    return NULL;
}

static struct at_error *listen(void *context, enum at_call_event event,
                               struct at_call_thread *thread, const struct at_step *step)
{
    struct folder *folder = context;
    if (event != AT_CALL_ENTER && event != AT_CALL_RANGE)
        return NULL;
    struct at_call *top = at_vector_last(&thread->stack);
    if (event == AT_CALL_RANGE) {
        node_of(folder, top->mark)->weight += top->label.selected ? step->range.instructions : 0;
        return NULL;
    }
    if (thread->stack.count > 1)
        top->mark = top[-1].mark;
    else
        AT_TRY(push(folder, at_exporter_name(folder->exporter, step->who.comm), &top->mark));
    return push(folder, top->label.function, &top->mark);
}

static struct at_error *take_record(void *context, const struct at_step *step)
{
    struct folder *folder = context;
    struct spot_key key = {at_exporter_name(folder->exporter, step->who.comm), step->place.offset,
                           step->place.binary};
    struct spot *spot = key.comm ? at_map_get(&folder->spots, &key) : NULL;
    AT_TRY_ALLOC(spot);
    spot->records += at_stream_multiple(step->stream);
    return NULL;
}

static struct at_error *push_inlined(struct folder *folder, struct at_place place, uint64_t *id)
{
    struct at_image *image = at_session_image(folder->exporter->session, place.binary);
    uint64_t address;
    if (!image || !at_image_address(image, place.offset, &address))
        return NULL;
    struct at_frame frames[MOST_INLINED];
    /* The last frame is the function itself. */
    for (size_t i = at_image_frames(image, address, frames, MOST_INLINED); i > 1; i--)
        AT_TRY(push(folder, at_exporter_name(folder->exporter, frames[i - 2].function), id));
    return NULL;
}

static struct at_error *add_spot(struct folder *folder, const struct spot *spot)
{
    struct at_place place = {spot->key.offset, (uint32_t)spot->key.binary};
    struct at_label label;
    AT_TRY(at_exporter_label(folder->exporter, place, &label));
    if (!label.selected)
        return NULL;
    uint64_t id = 0;
    AT_TRY(push(folder, spot->key.comm, &id));
    AT_TRY(push(folder, label.binary, &id));
    AT_TRY(push(folder, label.function, &id));
    AT_TRY(push_inlined(folder, place, &id));
    node_of(folder, id)->weight += spot->records;
    return NULL;
}

/* The format has no way to quote its separator. */
static void append_stack(const struct folder *folder, const struct node *node)
{
    struct at_buffer *out = &folder->exporter->out;
    if (node->key.below) {
        append_stack(folder, node_of(folder, node->key.below));
        at_buffer_char(out, ';');
    }
    size_t at = out->size;
    at_escape_terminal(out, node->key.name, strlen(node->key.name));
    for (; at < out->size; at++) {
        if (out->data[at] == ';')
            out->data[at] = ':';
    }
}

static void folder_deinit(struct folder *folder)
{
    at_map_deinit(&folder->nodes);
    at_map_deinit(&folder->spots);
}

struct at_error *at_export_folded(struct at_exporter *exporter)
{
    AT_AUTO(folder_deinit)
    struct folder folder = {exporter, AT_MAP_INIT(struct node_key, struct node),
                            AT_MAP_INIT(struct spot_key, struct spot)};
    if (at_session_gives(exporter->session, AT_GIVES_PATH))
        AT_TRY(at_calls_follow(exporter, listen, &folder));
    else
        AT_TRY(at_exporter_walk(exporter, take_record, &folder));
    at_map_for_each (struct spot, spot, &folder.spots)
        AT_TRY(add_spot(&folder, spot));
    bool empty = true;
    at_map_for_each (struct node, node, &folder.nodes) {
        if (!node->weight)
            continue;
        empty = false;
        append_stack(&folder, node);
        at_buffer_printf(&exporter->out, " %" PRIu64 "\n", node->weight);
        AT_TRY(at_output_drain(exporter->output, &exporter->out));
    }
    return empty ? at_exporter_empty(exporter, "nothing ran in the selected code") : NULL;
}
