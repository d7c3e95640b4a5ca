#include "random_trace.h"

#include "harness.h"

static const uint32_t nop = 0xd503201f;

static uint32_t below(struct random_trace *trace, uint64_t limit)
{
    return (uint32_t)at_random_below(&trace->random, limit);
}

static bool one_in(struct random_trace *trace, uint64_t count)
{
    return !below(trace, count);
}

/* Where code is lacking, now and then just outside it. */
static uint64_t some_address(struct random_trace *trace)
{
    uint64_t margin = trace->lacks_code ? 2 : 0;
    return trace->base + 4 * (below(trace, CODE_WORDS + 2 * margin) - margin);
}

/* Of all the waypoints that OpenCSD 1.3 knows, and of their neighbours that are none. */
static uint32_t some_instruction(struct random_trace *trace, uint32_t index)
{
    static const uint32_t fixed[] = {
        0xd61f0020, 0xd63f0040, 0xd71f0822, 0xd73f0c22, 0xd61f083f, 0xd63f0c3f,
        0xd65f03c0, 0xd65f03c0, 0xd65f03c0, 0xd65f0bff, 0xd65f0fff, 0xd69f03e0,
        0xd69f0bff, 0xd5033fdf, 0xd503205f, 0xd503207f, 0xd5031001, 0xd5031022,
        0xd4000001, 0xd5033f9f, 0xd5033bbf, 0xd4000002, 0xd4000003,
    };
    uint32_t words = (uint32_t)((some_address(trace) - trace->base) / 4) - index;
    switch (below(trace, 24)) {
    case 0:
        return 0x14000000 | (words & 0x3ffffff);
    case 1 ... 2:
        return 0x94000000 | (words & 0x3ffffff);
    case 3 ... 4:
        return 0x54000000 | (words & 0x7ffff) << 5 | below(trace, 14);
    case 5:
        return 0x34000000 | below(trace, 2) << 24 | (words & 0x7ffff) << 5;
    case 6:
        return 0xb6000000 | below(trace, 2) << 24 | (words & 0x3fff) << 5;
    case 7 ... 9:
        return fixed[below(trace, AT_COUNT(fixed))];
    default:
        return nop;
    }
}

/* Each mapping has an allocation of its own, so that a sanitizer sees a read past it. */
static void make_space(struct random_trace *trace, struct random_space *space, uint32_t first_image)
{
    for (uint32_t i = 0; i < CODE_WORDS; i++)
        space->words[i] = some_instruction(trace, i);
    for (size_t at = 0; at < CODE_WORDS; space->count++) {
        size_t left = CODE_WORDS - at;
        size_t words = space->count == MOST_MAPPINGS - 1 ? left : 1 + below(trace, left);
        void *bytes = trace->lacks_code && one_in(trace, 4) ? NULL : malloc(4 * words);
        uint64_t start = trace->base + 4 * at;
        space->mappings[space->count] =
            (struct at_code){start,
                             4 * words,
                             bytes ? memcpy(bytes, space->words + at, 4 * words) : NULL,
                             start - 0x1000,
                             first_image + (uint32_t)space->count,
                             UINT64_MAX};
        at += words;
    }
}

static void find_code(void *context, const struct at_code_query *query, struct at_code *ret)
{
    const struct random_trace *trace = context;
    const struct random_space *space = &trace->spaces[query->context.context_id % SPACES];
    *ret = (struct at_code){.start = query->address, .size = 1, .until_ticks = UINT64_MAX};
    for (size_t i = 0; i < space->count; i++) {
        if (query->address - space->mappings[i].start < space->mappings[i].size)
            *ret = space->mappings[i];
    }
}

uint64_t random_zone_at(void *context, uint32_t image, uint64_t offset)
{
    (void)context;
    (void)image;
    const uint64_t zone_size = 256;
    return (offset / zone_size + 1) % 4;
}

static void make_unit(struct random_trace *trace)
{
    struct at_sim_etm_config *config = &trace->tracer.etm.config;
    config->ete = one_in(trace, 2);
    config->context_ids = !one_in(trace, 4);
    config->vmids = one_in(trace, 4);
    config->timestamps = one_in(trace, 2);
    config->return_stack = one_in(trace, 2);
    config->branch_broadcast = one_in(trace, 8);
    config->cycle_threshold = one_in(trace, 2) ? 1 + below(trace, 100) : 0;
    trace->tracer.source_addresses = config->ete && !config->return_stack && one_in(trace, 2);
    trace->tracer.random = &trace->random;
    trace->traces_waits = config->ete && one_in(trace, 2);
    struct at_sim_etm_registers r = at_sim_etm_registers(config);
    trace->config = (struct at_unit_config){
        config->ete ? AT_PROTOCOL_ETE : AT_PROTOCOL_ETMV4,
        .registers = {r.trcconfigr, r.trcidr0, r.trcidr1,
                      r.trcidr2 | (uint32_t)trace->traces_waits << 31, r.trcidr8, r.trcdevarch}};
}

static struct at_sim_etm_context some_context(struct random_trace *trace)
{
    struct at_sim_etm_context context = {0};
    context.context_id = trace->tracer.etm.config.context_ids ? below(trace, 4) : 0;
    context.vmid = below(trace, 2);
    context.el = (uint8_t)below(trace, 3);
    return context;
}

static void go_elsewhere(struct random_trace *trace, bool with_gap)
{
    struct at_sim_etm_context context = some_context(trace);
    uint64_t address = some_address(trace);
    if (with_gap)
        at_sim_tracer_start(&trace->tracer, address, &context);
    else
        at_sim_tracer_enter(&trace->tracer, address, one_in(trace, 2) ? &context : NULL);
}

/* Beyond the code there is a return, which no decoder can see. */
static struct at_a64_instruction fetch(const struct random_trace *trace, uint64_t address)
{
    const struct random_space *space = &trace->spaces[trace->tracer.context.context_id % SPACES];
    uint64_t index = (address - trace->base) / 4;
    struct at_a64_instruction found =
        at_a64_classify(index < CODE_WORDS ? space->words[index] : 0xd65f03c0);
    found.type = found.type == AT_A64_WAIT && trace->traces_waits ? AT_A64_ISB : found.type;
    return found;
}

static unsigned some_other_exception(struct random_trace *trace)
{
    unsigned number = 1 + below(trace, 15);
    return number == AT_SIM_EXCEPTION_CALL ? AT_SIM_EXCEPTION_IRQ : number;
}

static void run_one_range(struct random_trace *trace)
{
    struct at_sim_tracer *tracer = &trace->tracer;
    uint64_t at = tracer->position;
    bool interrupted = one_in(trace, 12);
    bool calls = false;
    while (!calls && !at_sim_is_waypoint(fetch(trace, at).type) &&
           !(interrupted && one_in(trace, 3))) {
        calls = at_a64_is_exception_call(fetch(trace, at).type);
        at += 4;
    }
    if (interrupted || calls) {
        at_sim_tracer_exception(tracer, calls ? AT_SIM_EXCEPTION_CALL : some_other_exception(trace),
                                at);
        go_elsewhere(trace, one_in(trace, 2));
        return;
    }
    struct at_a64_instruction last = fetch(trace, at);
    bool taken = last.type != AT_A64_CONDITIONAL || one_in(trace, 2);
    uint64_t next = at + 4;
    if (taken && at_a64_is_direct(last.type))
        next = at + (uint64_t)(int64_t)last.displacement;
    else if (last.type == AT_A64_RETURN && tracer->depth && !one_in(trace, 8))
        next = tracer->stack[tracer->depth - 1];
    else if (taken && at_a64_is_branch(last.type))
        next = some_address(trace);
    at_sim_tracer_waypoint(tracer, last.type, at, taken, next);
    if (last.type == AT_A64_EXCEPTION_RETURN)
        go_elsewhere(trace, false);
}

static void add_valid_step(struct random_trace *trace)
{
    struct at_sim_tracer *tracer = &trace->tracer;
    const struct at_sim_etm_config *config = &tracer->etm.config;
    uint32_t choice = below(trace, 100);
    if (choice < 3) {
        at_sim_tracer_sync(tracer);
    } else if (choice < 5) {
        if (choice == 3)
            at_sim_tracer_overflow(tracer);
        go_elsewhere(trace, true);
    } else if (choice < 10 && config->timestamps) {
        at_sim_tracer_timestamp(tracer, trace->ticks += below(trace, 1000));
    } else if (choice < 15 && config->cycle_threshold) {
        at_sim_tracer_cycles(tracer, config->cycle_threshold + below(trace, 40));
    } else {
        run_one_range(trace);
    }
}

static void add_wild_packet(struct random_trace *trace)
{
    static void (*const bare[])(struct at_sim_etm *) = {at_sim_etm_async, at_sim_etm_trace_info,
                                                        at_sim_etm_trace_on, at_sim_etm_overflow,
                                                        at_sim_etm_exception_return};
    struct at_sim_etm *etm = &trace->tracer.etm;
    struct at_sim_etm_context context = some_context(trace);
    enum at_sim_address_form form = below(trace, AT_SIM_ADDRESS_FORMS);
    unsigned count = 1 + below(trace, 8);
    uint64_t address = some_address(trace), atoms = below(trace, 1U << count);
    switch (below(trace, 8)) {
    case 0:
        bare[below(trace, AT_COUNT(bare))](etm);
        break;
    case 1:
        at_sim_etm_context(etm, one_in(trace, 4) ? NULL : &context);
        break;
    case 2:
        at_sim_etm_address_context(etm, address, form, &context);
        break;
    case 3:
        at_sim_etm_source_address(etm, address, form);
        break;
    case 4:
        at_sim_etm_exception(etm, 1 + atoms % 15, one_in(trace, 4));
        if (!one_in(trace, 8))
            at_sim_etm_address(etm, address, form);
        break;
    case 5:
        at_sim_etm_address(etm, address, form);
        break;
    default:
        at_sim_etm_atoms(etm, atoms, count);
    }
}

static void damage_the_tail(struct random_trace *trace)
{
    struct at_buffer *bytes = &trace->tracer.etm.bytes;
    size_t back = 1 + below(trace, AT_MIN(bytes->size, 8));
    if (one_in(trace, 3))
        bytes->size -= back - 1;
    else if (one_in(trace, 2))
        bytes->data[bytes->size - back] ^= (char)(1 << below(trace, 8));
    else
        at_buffer_char(bytes, (char)below(trace, 256));
}

void random_trace_init(struct random_trace *trace, uint64_t seed, enum trace_quality quality)
{
    static const uint64_t bases[] = {0x400000, 0x41ff00, 0xaaaafffffe00, 0xffff800010000000};
    *trace = (struct random_trace){.random = seed};
    trace->lacks_code = one_in(trace, 2);
    trace->base = bases[below(trace, AT_COUNT(bases))];
    for (uint32_t i = 0; i < SPACES; i++)
        make_space(trace, &trace->spaces[i], i * MOST_MAPPINGS);
    make_unit(trace);
    go_elsewhere(trace, true);
    for (unsigned steps = below(trace, 300); steps; steps--) {
        add_valid_step(trace);
        while (quality >= TRACE_WILD && one_in(trace, 16))
            add_wild_packet(trace);
        if (quality == TRACE_DAMAGED && one_in(trace, 40))
            damage_the_tail(trace);
    }
    at_sim_tracer_flush(&trace->tracer);
    EXPECT_OK(at_buffer_check(&trace->tracer.etm.bytes));
}

void random_trace_deinit(struct random_trace *trace)
{
    for (size_t i = 0; i < SPACES; i++) {
        for (size_t j = 0; j < trace->spaces[i].count; j++)
            free((void *)trace->spaces[i].mappings[j].bytes);
    }
    at_sim_tracer_deinit(&trace->tracer);
}

struct at_span random_trace_bytes(const struct random_trace *trace)
{
    const struct at_buffer *bytes = &trace->tracer.etm.bytes;
    return (struct at_span){(const uint8_t *)bytes->data, bytes->size};
}

struct at_code_source random_trace_code(struct random_trace *trace)
{
    return (struct at_code_source){find_code, trace, random_zone_at, false};
}
