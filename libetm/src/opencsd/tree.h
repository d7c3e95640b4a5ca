/* An OpenCSD decode tree for one unframed source, and the account of the bytes that it is given. */
#pragma once

#include "etm/engine.h"
#include "opencsd/driver.h"
#include "opencsd/screen.h"

struct at_tree_client {
    FnTraceElemIn on_element; /* with the next two, for a full decoder */
    Fn_MemAcc_CB read_code;
    void (*before_packet)(void *context, ocsd_trc_index_t index, const void *packet);
    FnDefPktDataIn on_packet; /* for packets alone */
    void *context;
    struct at_etm_totals *totals;
};

/* A zeroed one, with a client, is ready to start. It must not move. */
struct at_tree {
    struct at_driver driver;
    struct at_tree_client client;
    struct at_unit_config config;
    struct at_screen screen;
    enum {
        AT_TREE_LEAD_IN,
        AT_TREE_SYNCED,
        AT_TREE_LOST,
    } state;
    uint8_t packet[64]; /* the bytes of the latest */
    size_t packet_size;
    bool is_a64;    /* by the latest context packet */
    uint64_t ticks; /* of the latest ETMv4 or ETE timestamp packet, or 0 */
};

AT_MUST_USE struct at_error *at_tree_start(struct at_tree *tree,
                                           const struct at_unit_config *config);
void at_tree_deinit(struct at_tree *tree);

/* As at_driver_step, keeping the totals. */
enum at_driver_status at_tree_step(struct at_tree *tree);

/* "NAME : description" */
void at_tree_packet_text(const struct at_tree *tree, const void *packet, char *text, size_t room);
