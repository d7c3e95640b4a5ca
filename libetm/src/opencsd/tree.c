#include "opencsd/tree.h"

#include <pthread.h>
#include <unwind.h>

#include "backend.h"
#include "etm/lister.h"
#include "opencsd/version.h"
#include "waypoint.h"

enum {
    TRACE_ID = 0x10, /* any will do for a single source */
    INSTRUMENTATION_HEADER = 0x09,
};

/*
 * OpenCSD keeps its list of trees, its logger and its packet texts in globals, and has no lock. So
 * this one has to be global too. Decoding itself needs none, once the logger is silent.
 */
static pthread_mutex_t opencsd_lock = PTHREAD_MUTEX_INITIALIZER;
static bool opencsd_prepared;

static const struct protocol {
    const char *decoder;
    ocsd_trace_protocol_t id;
    int sync, no_sync, cut, first_bad, last_bad; /* packet types */
} protocols[AT_PROTOCOLS] = {
    [AT_PROTOCOL_ETMV4] = {OCSD_BUILTIN_DCD_ETMV4I, OCSD_PROTOCOL_ETMV4I, ETM4_PKT_I_ASYNC,
                           ETM4_PKT_I_NOTSYNC, ETM4_PKT_I_INCOMPLETE_EOT, ETM4_PKT_I_BAD_SEQUENCE,
                           ETM4_PKT_I_RESERVED_CFG},
    /* One decoder serves both, and the C API of 1.3 can watch its packets only under this name. */
    [AT_PROTOCOL_ETE] = {OCSD_BUILTIN_DCD_ETMV4I, OCSD_PROTOCOL_ETMV4I, ETM4_PKT_I_ASYNC,
                         ETM4_PKT_I_NOTSYNC, ETM4_PKT_I_INCOMPLETE_EOT, ETM4_PKT_I_BAD_SEQUENCE,
                         ETM4_PKT_I_RESERVED_CFG},
    [AT_PROTOCOL_ETMV3] = {OCSD_BUILTIN_DCD_ETMV3, OCSD_PROTOCOL_ETMV3, ETM3_PKT_A_SYNC,
                           ETM3_PKT_NOTSYNC, ETM3_PKT_INCOMPLETE_EOT, ETM3_PKT_BAD_SEQUENCE,
                           ETM3_PKT_RESERVED},
    [AT_PROTOCOL_PTM] = {OCSD_BUILTIN_DCD_PTM, OCSD_PROTOCOL_PTM, PTM_PKT_A_SYNC, PTM_PKT_NOTSYNC,
                         PTM_PKT_INCOMPLETE_EOT, PTM_PKT_BAD_SEQUENCE, PTM_PKT_RESERVED},
    [AT_PROTOCOL_STM] = {OCSD_BUILTIN_DCD_STM, OCSD_PROTOCOL_STM, STM_PKT_ASYNC, STM_PKT_NOTSYNC,
                         STM_PKT_INCOMPLETE_EOT, STM_PKT_BAD_SEQUENCE, STM_PKT_RESERVED},
};

bool at_lister_knows(enum at_protocol protocol)
{
    return protocols[protocol].decoder;
}

const char *at_opencsd_refusal(const struct at_unit_config *config)
{
    const uint32_t *registers = config->registers;
    if (!at_protocol_has_instructions(config->protocol))
        return at_lister_knows(config->protocol)
                   ? "it is not instruction trace, but `armtrace dump` lists its packets"
                   : "there is no decoder for it";
    if (config->protocol == AT_PROTOCOL_ETMV3 && registers[AT_ETMCR] & 0xc)
        return "OpenCSD does not decode data trace";
    if (config->protocol != AT_PROTOCOL_ETMV4)
        return NULL;
    if (registers[AT_TRCCONFIGR] & (3 << 16 | 3 << 1))
        return "OpenCSD does not decode data trace";
    return registers[AT_TRCCONFIGR] & 7 << 8 ? "OpenCSD does not decode conditional trace" : NULL;
}

static void lose_sync(struct at_tree *tree, const char *reason)
{
    if (tree->state != AT_TREE_SYNCED)
        return;
    at_etm_totals_add_gap(tree->client.totals, reason);
    tree->state = AT_TREE_LOST;
}

static void watch_v4(struct at_tree *tree, const ocsd_etmv4_i_pkt *packet)
{
    struct at_etm_totals *totals = tree->client.totals;
    int type = (int)packet->type;
    if (type >= ETM4_PKT_I_CTXT && type <= ETM4_PKT_I_ADDR_CTXT_L_64IS1 && packet->context.updated)
        tree->is_a64 = packet->context.SF;
    if (type >= ETM4_PKT_I_ATOM_F6 && type <= ETM4_PKT_I_ATOM_F3)
        totals->atoms += packet->atom.num;
    else if (type == ETM4_PKT_I_TIMESTAMP)
        tree->ticks = packet->ts.timestamp;
    else if (type == ETM4_PKT_I_OVERFLOW)
        totals->overflows++;
    else if (type == ETM4_PKT_I_Q && at_opencsd_before(1, 6, 1))
        totals->doubts |= AT_DOUBT_Q_ELEMENTS;
    else if (type >= ETM4_PKT_I_COMMIT && type <= ETM4_PKT_I_CANCEL_F3 &&
             at_opencsd_before(1, 6, 1))
        totals->doubts |= AT_DOUBT_SPECULATION;
}

/* The decoder halts at these. In their place it is to wait for the next sync, or to go on. */
static void avert_halt(ocsd_etmv4_i_pkt *packet)
{
    if (packet->type >= ETM4_PKT_I_BAD_SEQUENCE && packet->type <= ETM4_PKT_I_RESERVED_CFG)
        packet->type = ETM4_PKT_I_DISCARD;
    else if (packet->type == ETM4_PKT_I_INCOMPLETE_EOT)
        packet->type = ETM4_PKT_I_IGNORE;
}

/* Sees every byte, as part of a packet or of a stretch without sync. */
static void watch(const void *context, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
                  const void *packet, uint32_t size, const uint8_t *bytes)
{
    struct at_tree *tree = (struct at_tree *)context;
    if (operation != OCSD_OP_DATA)
        return;
    const struct protocol *protocol = &protocols[tree->config.protocol];
    struct at_etm_totals *totals = tree->client.totals;
    if (tree->client.on_element && at_protocol_is_v4(tree->config.protocol))
        totals->doubts |= at_screen_packet(&tree->screen, (ocsd_etmv4_i_pkt *)packet);
    int type = (int)at_load32(packet);
    if (tree->client.on_packet && bytes)
        memcpy(tree->packet, bytes, tree->packet_size = AT_MIN(size, sizeof(tree->packet)));

    if (type == protocol->sync) {
        tree->state = AT_TREE_SYNCED;
    } else if (type == protocol->no_sync ||
               (type >= protocol->first_bad && type <= protocol->last_bad)) {
        if (tree->config.protocol == AT_PROTOCOL_ETE && tree->state == AT_TREE_SYNCED && size &&
            bytes && *bytes == INSTRUMENTATION_HEADER && at_opencsd_before(1, 4, 0))
            totals->doubts |= AT_DOUBT_INSTRUMENTATION;
        lose_sync(tree, "a bad packet");
    }
    if (tree->state == AT_TREE_LEAD_IN ||
        (tree->state == AT_TREE_SYNCED && type == protocol->cut)) {
        totals->lead_in_bytes += size;
    } else if (tree->state == AT_TREE_SYNCED) {
        totals->decoded_bytes += size;
        if (at_protocol_is_v4(tree->config.protocol))
            watch_v4(tree, packet);
    }
    if (tree->client.on_element && at_protocol_is_v4(tree->config.protocol))
        avert_halt((ocsd_etmv4_i_pkt *)packet);
    if (tree->client.before_packet)
        tree->client.before_packet(tree->client.context, index, packet);
}

union decoder_config {
    ocsd_etmv4_cfg etmv4;
    ocsd_etmv3_cfg etmv3;
    ocsd_ptm_cfg ptm;
    ocsd_stm_cfg stm;
};

/* OpenCSD keeps it in a signed integer. Real units have a few hundred at most. */
static uint32_t speculation_depth(const struct at_unit_config *config)
{
    return AT_MIN(config->registers[AT_TRCIDR8], (uint32_t)INT16_MAX);
}

static union decoder_config translate(const struct at_unit_config *config)
{
    static const ocsd_arch_profile_t cores[AT_ARCHITECTURES] = {
        [AT_ARCH_LATEST] = {ARCH_AA64, profile_CortexA},
        [AT_ARCH_V8_3_A] = {ARCH_V8r3, profile_CortexA},
        [AT_ARCH_V8_A] = {ARCH_V8, profile_CortexA},
        [AT_ARCH_V7_A] = {ARCH_V7, profile_CortexA},
        [AT_ARCH_V8_R] = {ARCH_V8, profile_CortexR},
        [AT_ARCH_V7_R] = {ARCH_V7, profile_CortexR},
        [AT_ARCH_V8_1_M] = {ARCH_V8, profile_CortexM},
        [AT_ARCH_V8_M] = {ARCH_V8, profile_CortexM},
        [AT_ARCH_V7_M] = {ARCH_V7, profile_CortexM},
    };
    ocsd_arch_profile_t core = cores[config->architecture];
    const uint32_t *r = config->registers;
    switch (config->protocol) {
    case AT_PROTOCOL_ETMV4:
    case AT_PROTOCOL_ETE:
        return (union decoder_config){
            .etmv4 = {r[AT_TRCIDR0], (r[AT_TRCIDR1] & ~0xff0U) | at_unit_version(config) << 4,
                      r[AT_TRCIDR2], speculation_depth(config), .reg_configr = r[AT_TRCCONFIGR],
                      TRACE_ID, core.arch, core.profile}};
    case AT_PROTOCOL_ETMV3:
        return (union decoder_config){
            .etmv3 = {r[AT_ETMIDR], r[AT_ETMCR], r[AT_ETMCCER], TRACE_ID, core.arch, core.profile}};
    case AT_PROTOCOL_PTM:
        return (union decoder_config){
            .ptm = {r[AT_ETMIDR], r[AT_ETMCR], r[AT_ETMCCER], TRACE_ID, core.arch, core.profile}};
    default:
        /* As many masters and channels as the protocol allows. */
        return (union decoder_config){.stm = {.reg_tcsr = r[AT_STMTCSR],
                                              .reg_feat3r = 0x10000,
                                              .reg_devid = 0xff,
                                              .hw_event = HwEvent_Unknown_Disabled}};
    }
}

/* LeakSanitizer's own, and null without it. */
void pause_leak_check(void) __asm__("__lsan_disable") __attribute__((weak));
void resume_leak_check(void) __asm__("__lsan_enable") __attribute__((weak));

/* OpenCSD 1.3 loses the 32 bytes that it allocates here, and no caller can free them. */
static ocsd_err_t attach_output(dcd_tree_handle_t handle, const struct at_tree_client *client)
{
    if (pause_leak_check)
        pause_leak_check();
    ocsd_err_t error = ocsd_dt_set_gen_elem_outfn(handle, client->on_element, client->context);
    if (resume_leak_check)
        resume_leak_check();
    return error;
}

static ocsd_err_t build(struct at_tree *tree)
{
    const struct at_tree_client *client = &tree->client;
    dcd_tree_handle_t handle = tree->driver.tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
    if (!handle)
        return OCSD_ERR_MEM;
    union decoder_config config = translate(&tree->config);
    /* An exception return is an element to commit on every M-profile core, and not only Armv7's. */
    if (client->on_element && at_protocol_is_v4(tree->config.protocol) &&
        config.etmv4.core_prof == profile_CortexM)
        config.etmv4.arch_ver = ARCH_V7;
    int flags = client->on_packet ? OCSD_CREATE_FLG_PACKET_PROC : OCSD_CREATE_FLG_FULL_DECODER;
    /* Recovering by itself, from an empty return stack for one, OpenCSD 1.3 uses freed memory. */
    if (client->on_element && at_protocol_is_v4(tree->config.protocol))
        flags |= OCSD_OPFLG_PKTDEC_HALT_BAD_PKTS;
    unsigned char id;
    ocsd_err_t error = ocsd_dt_create_decoder(handle, protocols[tree->config.protocol].decoder,
                                              flags, &config, &id);
    if (!error)
        error =
            ocsd_dt_attach_packet_callback(handle, id, OCSD_C_API_CB_PKT_MON, (void *)watch, tree);
    if (!error && client->on_packet)
        return ocsd_dt_attach_packet_callback(handle, id, OCSD_C_API_CB_PKT_SINK,
                                              (void *)client->on_packet, client->context);
    if (!error)
        error = attach_output(handle, client);
    return error ? error
                 : ocsd_dt_add_callback_mem_acc(handle, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY,
                                                client->read_code, client->context);
}

static _Unwind_Reason_Code stop_unwinding(struct _Unwind_Context *frame, void *context)
{
    (void)frame, (void)context;
    return _URC_END_OF_STACK;
}

/*
 * OpenCSD throws at a bad packet, and the first throw sets up the unwinder through pthread_once,
 * which Helgrind takes for a race. So that happens here, under the lock.
 */
static bool prepare_opencsd(void)
{
    _Unwind_Backtrace(stop_unwinding, NULL);
    return ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, 0) == OCSD_OK;
}

void at_tree_deinit(struct at_tree *tree)
{
    if (!tree->driver.tree)
        return;
    pthread_mutex_lock(&opencsd_lock);
    ocsd_destroy_dcd_tree(AT_TAKE(tree->driver.tree));
    pthread_mutex_unlock(&opencsd_lock);
}

/* A reset keeps cached code, and some state of the last block. So each block gets a new tree. */
struct at_error *at_tree_start(struct at_tree *tree, const struct at_unit_config *config)
{
    if (!at_lister_knows(config->protocol))
        return at_error_create("there is no decoder for %s", at_protocol_title(config->protocol));
    at_tree_deinit(tree);
    tree->config = *config;
    tree->state = AT_TREE_LEAD_IN;
    tree->ticks = 0;
    tree->is_a64 = false;
    tree->screen = (struct at_screen){.most_depth = speculation_depth(config)};
    tree->driver.send = ocsd_dt_process_data;
    pthread_mutex_lock(&opencsd_lock);
    if (!opencsd_prepared)
        opencsd_prepared = prepare_opencsd();
    ocsd_err_t error = build(tree);
    pthread_mutex_unlock(&opencsd_lock);
    if (error)
        return at_error_with_hint(
            at_error_create("OpenCSD refuses the %s unit's registers (error %d)",
                            at_protocol_title(config->protocol), (int)error),
            "correct them with --config");
    at_driver_reset(&tree->driver);
    return NULL;
}

enum at_driver_status at_tree_step(struct at_tree *tree)
{
    enum at_driver_status status = at_driver_step(&tree->driver);
    if (status == AT_DRIVER_FAILED)
        lose_sync(tree, at_walk_rules(&tree->config) & AT_RULE_RETURN_STACK
                            ? "the decoder gave up, possibly because wrong or missing code left "
                              "its return stack empty"
                            : "the decoder gave up");
    if (status != AT_DRIVER_IDLE)
        return status;
    /* STM's packets share bytes, and a failure drops those that were held, so damage is the rest.
     */
    struct at_etm_totals *totals = tree->client.totals;
    uint64_t fed = tree->driver.position;
    totals->lead_in_bytes = AT_MIN(totals->lead_in_bytes, fed);
    totals->decoded_bytes = AT_MIN(totals->decoded_bytes, fed - totals->lead_in_bytes);
    totals->damaged_bytes = fed - totals->lead_in_bytes - totals->decoded_bytes;
    if (!totals->gaps && tree->driver.end_sent) {
        totals->lead_in_bytes += totals->damaged_bytes;
        totals->damaged_bytes = 0;
    }
    return status;
}

void at_tree_packet_text(const struct at_tree *tree, const void *packet, char *text, size_t room)
{
    *text = '\0';
    pthread_mutex_lock(&opencsd_lock);
    ocsd_pkt_str(protocols[tree->config.protocol].id, packet, text, (int)room);
    pthread_mutex_unlock(&opencsd_lock);
}
