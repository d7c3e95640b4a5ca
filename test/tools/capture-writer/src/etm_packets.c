#include "sim/etm.h"

/* The headers of one family of address packets, for A64 and A32. T32's are one higher. */
struct address_headers {
    uint8_t match, brief, word, full;
};

struct at_sim_etm_registers at_sim_etm_registers(const struct at_sim_etm_config *config)
{
    return (struct at_sim_etm_registers){
        .trcconfigr = 1U | (config->branch_broadcast ? 1U << 3 : 0) |
                      (config->cycle_threshold ? 1U << 4 : 0) |
                      (config->context_ids ? 1U << 6 : 0) |
                      (config->vmids ? 1U << 7 | 1U << 15 : 0) |
                      (config->timestamps ? 1U << 11 : 0) | (config->return_stack ? 1U << 12 : 0),
        .trcidr0 = 0x28000ea1,
        .trcidr1 = config->ete ? 0x4100fff0 : 0x4100f423,
        .trcidr2 = 0x10001088, /* 4-byte ids, and a 20-bit cycle counter */
        .trcdevarch = config->ete ? 0x47705a13 : 0,
    };
}

void at_sim_etm_deinit(struct at_sim_etm *etm)
{
    at_buffer_deinit(&etm->bytes);
}

static void put(struct at_sim_etm *etm, uint64_t byte)
{
    at_buffer_char(&etm->bytes, (char)byte);
}

static void put_bytes(struct at_sim_etm *etm, uint64_t value, size_t count)
{
    at_buffer_append(&etm->bytes, &value, count);
}

static void put_number(struct at_sim_etm *etm, uint64_t value)
{
    for (; value > 0x7f; value >>= 7)
        put(etm, value | 0x80);
    put(etm, value);
}

void at_sim_etm_async(struct at_sim_etm *etm)
{
    at_buffer_fill(&etm->bytes, 0, 11);
    put(etm, 0x80);
}

void at_sim_etm_trace_info(struct at_sim_etm *etm)
{
    uint32_t threshold = etm->config.cycle_threshold;
    put(etm, 0x01);
    put(etm, threshold ? 0x09 : 0x01);
    put(etm, threshold != 0);
    if (threshold)
        put_number(etm, threshold);
    memset(etm->history, 0, sizeof(etm->history));
    etm->has_timestamp = etm->aarch64 = false;
}

void at_sim_etm_trace_on(struct at_sim_etm *etm)
{
    put(etm, 0x04);
}

void at_sim_etm_overflow(struct at_sim_etm *etm)
{
    put(etm, 0x00);
    put(etm, 0x05);
}

void at_sim_etm_exception_return(struct at_sim_etm *etm)
{
    put(etm, 0x07);
}

static void put_context(struct at_sim_etm *etm, const struct at_sim_etm_context *context)
{
    put(etm, (context->el & 3U) | (context->aarch32 ? 0 : 0x10U) | (context->secure ? 0 : 0x20U) |
                 (etm->config.vmids ? 0x40U : 0) | (etm->config.context_ids ? 0x80U : 0));
    if (etm->config.vmids)
        put_bytes(etm, context->vmid, 4);
    if (etm->config.context_ids)
        put_bytes(etm, context->context_id, 4);
    etm->aarch64 = !context->aarch32;
}

void at_sim_etm_context(struct at_sim_etm *etm, const struct at_sim_etm_context *context)
{
    put(etm, context ? 0x81 : 0x80);
    if (context)
        put_context(etm, context);
}

static bool put_match(struct at_sim_etm *etm, uint8_t header, uint64_t address)
{
    for (unsigned i = 0; i < AT_COUNT(etm->history); i++) {
        if (etm->history[i] == address) {
            put(etm, header + i);
            return true;
        }
    }
    return false;
}

static void put_difference(struct at_sim_etm *etm, const struct address_headers *headers,
                           uint64_t address, enum at_sim_address_form form)
{
    unsigned t32 = address & 1, low = t32 ? 1 : 2, middle = low + 7;
    uint64_t changed = address ^ etm->history[0], first = address >> low & 0x7f;
    if (form <= AT_SIM_ADDRESS_SHORT && !(changed >> middle)) {
        put(etm, headers->brief + t32);
        put(etm, first);
    } else if (form <= AT_SIM_ADDRESS_MEDIUM && !(changed >> (middle + 8))) {
        put(etm, headers->brief + t32);
        put(etm, first | 0x80);
        put(etm, address >> middle);
    } else {
        /* OpenCSD keeps the high half only once it knows that the core is in AArch64. */
        bool word =
            form <= AT_SIM_ADDRESS_32 && !(changed >> 32) && (etm->aarch64 || !(address >> 32));
        put(etm, (word ? headers->word : headers->full) + t32);
        put(etm, first);
        put(etm, (address & 0xffff) >> middle);
        put_bytes(etm, address >> 16, word ? 2 : 6);
    }
}

static void put_address(struct at_sim_etm *etm, const struct address_headers *headers,
                        uint64_t address, enum at_sim_address_form form)
{
    if (form != AT_SIM_EXACT_MATCH || !put_match(etm, headers->match, address))
        put_difference(etm, headers, address, form);
    etm->history[2] = etm->history[1];
    etm->history[1] = etm->history[0];
    etm->history[0] = address;
}

void at_sim_etm_address(struct at_sim_etm *etm, uint64_t address, enum at_sim_address_form form)
{
    put_address(etm, &(struct address_headers){0x90, 0x95, 0x9a, 0x9d}, address, form);
}

void at_sim_etm_address_context(struct at_sim_etm *etm, uint64_t address,
                                enum at_sim_address_form form,
                                const struct at_sim_etm_context *context)
{
    put_address(etm, &(struct address_headers){.word = 0x82, .full = 0x85}, address,
                AT_MAX(form, AT_SIM_ADDRESS_32));
    put_context(etm, context);
}

void at_sim_etm_source_address(struct at_sim_etm *etm, uint64_t address,
                               enum at_sim_address_form form)
{
    put_address(etm, &(struct address_headers){0xb0, 0xb4, 0xb6, 0xb8}, address, form);
}

void at_sim_etm_exception(struct at_sim_etm *etm, unsigned number, bool is_target)
{
    put(etm, 0x06);
    put(etm, (number & 31) << 1 | (is_target ? 0x40 : 0x01));
}

/* 0 when there is none. */
static uint64_t atom_header(uint64_t atoms, unsigned count)
{
    static const uint8_t literal[] = {[1] = 0xf6, [2] = 0xd8, [3] = 0xf8};
    static const uint8_t four[16] = {[0xe] = 0xdc, [0x0] = 0xdd, [0xa] = 0xde, [0x5] = 0xdf};
    static const uint8_t five[32] = {[0x00] = 0xd5, [0x0a] = 0xd6, [0x15] = 0xd7, [0x1e] = 0xf5};
    if (count < AT_COUNT(literal))
        return literal[count] | atoms;
    if (count > AT_SIM_MOST_PACKET_ATOMS)
        return 0;
    if (!(~atoms & at_low_bits(count - 1)))
        return (atoms >> (count - 1) ? 0xc0 : 0xe0) + count - 4;
    return count == 4 ? four[atoms] : count == 5 ? five[atoms] : 0;
}

bool at_sim_etm_atom_packet(struct at_sim_etm *etm, uint64_t atoms, unsigned count)
{
    uint64_t header = atom_header(atoms & at_low_bits(count), count);
    if (header)
        put(etm, header);
    return header;
}

void at_sim_etm_atoms(struct at_sim_etm *etm, uint64_t atoms, unsigned count)
{
    while (count) {
        unsigned part = AT_MIN(count, AT_SIM_MOST_PACKET_ATOMS);
        while (!at_sim_etm_atom_packet(etm, atoms, part))
            part--;
        atoms >>= part;
        count -= part;
    }
}

void at_sim_etm_timestamp(struct at_sim_etm *etm, uint64_t ticks, const uint32_t *cycles)
{
    uint64_t changed = ticks ^ (etm->has_timestamp ? etm->timestamp : 0);
    unsigned shift = 0;
    put(etm, cycles ? 0x03 : 0x02);
    for (; shift < 56 && changed >> (shift + 7); shift += 7)
        put(etm, ticks >> shift | 0x80);
    put(etm, ticks >> shift & (shift < 56 ? 0x7f : 0xff));
    if (cycles)
        put_number(etm, *cycles);
    etm->timestamp = ticks;
    etm->has_timestamp = true;
}

void at_sim_etm_cycle_count(struct at_sim_etm *etm, uint32_t cycles)
{
    uint32_t excess = cycles - etm->config.cycle_threshold;
    if (excess < 4) {
        put(etm, 0x10 | excess);
    } else if (excess < 16) {
        put(etm, 0x0c);
        put(etm, excess);
    } else {
        put(etm, 0x0e);
        put_number(etm, excess);
    }
}
