/*
 * OpenCSD's calling contract, in one place. Decoding and dumping, with timestamps or without, all
 * take its steps, and so all drain a block alike.
 */
#pragma once

#include <opencsd/c_api/opencsd_c_api.h>

#include "support/base.h"

struct at_driver {
    /* As ocsd_dt_process_data, which tests replace. */
    ocsd_datapath_resp_t (*send)(dcd_tree_handle_t tree, ocsd_datapath_op_t operation,
                                 ocsd_trc_index_t index, uint32_t size, const uint8_t *data,
                                 uint32_t *ret_used);
    dcd_tree_handle_t tree;
    struct at_span input;
    uint64_t position; /* in the block; OpenCSD gets its low 32 bits */
    bool finishing;    /* no input follows */
    bool end_sent;
    uint32_t waits; /* answers of WAIT in a row */
};

enum at_driver_status {
    AT_DRIVER_IDLE, /* nothing was left to do */
    AT_DRIVER_STEPPED,
    AT_DRIVER_FAILED, /* OpenCSD gave up, and was reset; it goes on at the next sync */
};

/* Begins a block. */
void at_driver_reset(struct at_driver *driver);

/* Makes one call. The caller takes the output after every step, the last included. */
enum at_driver_status at_driver_step(struct at_driver *driver);
