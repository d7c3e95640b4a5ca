#include "opencsd/lister.h"

enum {
    QUEUE_LIMIT = 512,
    TEXT_ROOM = 1024,
};

static ocsd_datapath_resp_t on_packet(const void *context, ocsd_datapath_op_t operation,
                                      ocsd_trc_index_t index, const void *packet)
{
    struct at_lister *lister = (struct at_lister *)context;
    if (operation != OCSD_OP_DATA)
        return OCSD_RESP_CONT;
    struct at_tree *tree = &lister->tree;
    char text[TEXT_ROOM];
    at_tree_packet_text(tree, packet, text, sizeof(text));
    size_t length = strlen(text);
    while (length && text[length - 1] == ' ')
        length--;
    /* The index has only 32 bits, but it is never far from the input's position. */
    int32_t distance = (int32_t)((uint32_t)index - (uint32_t)tree->driver.position);
    uint8_t *bytes = at_arena_alloc(&lister->arena, tree->packet_size + 1);
    struct at_etm_packet entry = {
        .offset = tree->driver.position + (uint64_t)(int64_t)distance,
        .bytes = {bytes ? memcpy(bytes, tree->packet, tree->packet_size) : NULL, tree->packet_size},
        .name = at_arena_string(&lister->arena, text, strcspn(text, " :;")),
        .text = at_arena_string(&lister->arena, text, length),
    };
    tree->packet_size = 0;
    lister->failed |=
        !bytes || !entry.name || !entry.text || !at_vector_push(&lister->queue, entry);
    return lister->queue.count >= lister->queue_limit ? OCSD_RESP_WAIT : OCSD_RESP_CONT;
}

struct at_error *at_lister_create(struct at_lister **ret)
{
    struct at_lister *lister = calloc(1, sizeof(*lister));
    AT_TRY_ALLOC(lister);
    lister->tree.client = (struct at_tree_client){
        .on_packet = on_packet, .context = lister, .totals = &lister->totals};
    lister->queue_limit = QUEUE_LIMIT;
    *ret = lister;
    return NULL;
}

void at_lister_destroy(struct at_lister *lister)
{
    if (!lister)
        return;
    at_tree_deinit(&lister->tree);
    at_vector_deinit(&lister->queue);
    at_arena_deinit(&lister->arena);
    free(lister);
}

struct at_error *at_lister_start(struct at_lister *lister, const struct at_unit_config *config)
{
    lister->totals = (struct at_etm_totals){0};
    return at_tree_start(&lister->tree, config);
}

void at_lister_feed(struct at_lister *lister, struct at_span bytes)
{
    lister->tree.driver.input = bytes;
}

void at_lister_finish(struct at_lister *lister)
{
    lister->tree.driver.finishing = true;
}

struct at_error *at_lister_next(struct at_lister *lister, const struct at_etm_packet **ret,
                                size_t *ret_count)
{
    lister->queue.count = 0;
    at_arena_deinit(&lister->arena);
    while (!lister->queue.count && at_tree_step(&lister->tree) != AT_DRIVER_IDLE)
        continue;
    *ret = lister->queue.items;
    *ret_count = lister->queue.count;
    return lister->failed ? at_error_no_memory() : NULL;
}

const struct at_etm_totals *at_lister_totals(const struct at_lister *lister)
{
    return &lister->totals;
}
