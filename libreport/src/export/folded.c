/* Stacks for flame graphs: one on each line, outermost first, and then its weight. */
#include <inttypes.h>

#include "export/exporter.h"
#include "report/escape.h"
#include "stats/flame.h"

enum {
    MOST_INLINED = 64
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
    struct at_flame flame;
    struct at_map spots;
};

static struct at_error *add_calls(struct folder *folder)
{
    struct at_exporter *exporter = folder->exporter;
    AT_AUTO(at_call_tree_deinit) struct at_call_tree tree;
    AT_TRY(at_call_tree_init(&tree, exporter->session, AT_DIM(COMM), exporter->account));
    exporter->saw_code = tree.totals.instructions;
    return at_flame_add_calls(&folder->flame, &tree, exporter->request->code);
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
        AT_TRY(at_flame_push(&folder->flame, frames[i - 2].function, id));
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
    AT_TRY(at_flame_push(&folder->flame, spot->key.comm, &id));
    AT_TRY(at_flame_push(&folder->flame, label.binary, &id));
    AT_TRY(at_flame_push(&folder->flame, label.function, &id));
    AT_TRY(push_inlined(folder, place, &id));
    at_flame_node(&folder->flame, id)->weight += spot->records;
    return NULL;
}

/* The format has no way to quote its separator. */
static void append_stack(const struct folder *folder, const struct at_flame_node *node)
{
    struct at_buffer *out = &folder->exporter->out;
    if (node->key.below) {
        append_stack(folder, at_flame_node(&folder->flame, node->key.below));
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
    at_flame_deinit(&folder->flame);
    at_map_deinit(&folder->spots);
}

struct at_error *at_export_folded(struct at_exporter *exporter)
{
    AT_AUTO(folder_deinit)
    struct folder folder = {exporter, AT_FLAME_INIT, AT_MAP_INIT(struct spot_key, struct spot)};
    if (at_session_gives(exporter->session, AT_GIVES_PATH))
        AT_TRY(add_calls(&folder));
    else
        AT_TRY(at_exporter_walk(exporter, take_record, &folder));
    at_map_for_each (struct spot, spot, &folder.spots)
        AT_TRY(add_spot(&folder, spot));
    bool empty = true;
    at_map_for_each (struct at_flame_node, node, &folder.flame.nodes) {
        if (!node->weight)
            continue;
        empty = false;
        append_stack(&folder, node);
        at_buffer_printf(&exporter->out, " %" PRIu64 "\n", node->weight);
        AT_TRY(at_output_drain(exporter->output, &exporter->out));
    }
    return empty ? at_exporter_empty(exporter, "nothing ran in the selected code") : NULL;
}
