#include "etm/cpu_state.h"

#include "core/mapping.h"

/* Without a usable timestamp, the kernel's report of the block is the nearest known time. */
static uint64_t history_time(const struct at_cpu_state *state)
{
    return state->time != AT_TIME_UNKNOWN ? state->time : state->extent->block->time;
}

static int64_t thread_id(const struct at_unit *unit, const struct at_etm_context *context)
{
    switch (at_unit_thread_field(&unit->config)) {
    case AT_THREAD_IN_VMID:
        return context->has_vmid ? context->vmid : AT_NO_CONTEXT;
    case AT_THREAD_IN_CONTEXT_ID:
        return context->has_context_id ? context->context_id : AT_NO_CONTEXT;
    default:
        return AT_NO_CONTEXT;
    }
}

void at_cpu_state_set(struct at_cpu_state *state, const struct at_etm_context *context,
                      uint64_t ticks)
{
    const struct at_session *session = state->session;
    const struct at_clock *clock = &session->capture->clock;
    const struct at_unit *unit = state->extent->unit;
    state->context = *context;
    state->ticks = ticks;
    state->time = AT_TIME_UNKNOWN;
    if (ticks && unit->ticks_convert && clock->known)
        state->time = AT_MIN(at_clock_time(clock, ticks), AT_TIME_UNKNOWN);
    at_thread_cache_update(&state->thread, session, &state->view, thread_id(unit, context),
                           history_time(state));
    state->thread.who.el = (int32_t)context->el;
    struct at_instant moment = {state->time, ticks};
    state->selected = state->thread.selected && at_session_keeps(session, context->el, moment);
}

void at_cpu_state_start(struct at_cpu_state *state, const struct at_session *session,
                        const struct at_extent *extent)
{
    *state = (struct at_cpu_state){.session = session,
                                   .extent = extent,
                                   .view = session->capture->streams.items[extent->stream]};
    state->view.cpu = extent->unit->cpu;
    at_cpu_state_set(state, &(struct at_etm_context){.el = -1}, 0);
}

bool at_cpu_state_follow(struct at_cpu_state *state, const struct at_etm_event *event)
{
    if (event->type == AT_ETM_CONTEXT)
        at_cpu_state_set(state, &event->context, state->ticks);
    else if (event->type == AT_ETM_TIMESTAMP)
        at_cpu_state_set(state, &state->context, event->value);
    else if (event->type == AT_ETM_GAP && event->gap.ticks)
        at_cpu_state_set(state, &state->context, event->gap.ticks);
    else
        return false;
    return true;
}

static struct at_mapping find_mapping(const struct at_cpu_state *state, uint64_t address)
{
    int32_t pid = state->thread.who.pid;
    struct at_mapping mapping =
        at_session_mapping(state->session, pid, address, history_time(state));
    if (mapping.module != AT_NO_BINARY || history_time(state) == AT_TIME_UNKNOWN)
        return mapping;
    /*
     * Code that executes is mapped. If it was not yet at the last timestamp, it was soon after. If
     * it was not by the block's report, an exec had come between.
     */
    uint64_t time = state->time == AT_TIME_UNKNOWN ? AT_TIME_UNKNOWN : state->extent->block->time;
    struct at_mapping other = at_session_mapping(state->session, pid, address, time);
    other.addresses = at_window_intersect(other.addresses, mapping.addresses);
    other.times = mapping.times;
    return other;
}

/* Narrows `*window`, of offsets in a binary, to where code is throughout or nowhere. */
static const uint8_t *clip_to_code(const struct at_binary *binary, uint64_t offset,
                                   struct at_window *window)
{
    struct at_segment dump = {.offset = binary->dump_address, .size = binary->dump.size};
    const struct at_segment *segments = &dump;
    size_t count = binary->image ? at_image_segments(binary->image, &segments) : 1;
    for (size_t i = 0; i < count; i++) {
        const struct at_segment *segment = &segments[i];
        struct at_window span = {
            segment->offset, segment->offset + AT_MIN(segment->size, UINT64_MAX - segment->offset)};
        if (!at_window_holds(span, offset)) {
            *window = at_window_intersect(*window, span.start > offset
                                                       ? (struct at_window){0, span.start}
                                                       : (struct at_window){span.end, UINT64_MAX});
            continue;
        }
        *window = at_window_intersect(*window, span);
        if (!binary->image)
            return binary->dump.data + (window->start - span.start);
        struct at_span code = at_image_code(binary->image, window->start);
        uint64_t start = window->start;
        if (offset - start < code.size &&
            at_image_clip_to_linked(binary->image, offset, &window->start, &window->end)) {
            window->end = AT_MIN(window->end, start + code.size);
            return code.data + (window->start - start);
        }
        *window = (struct at_window){offset, offset + 1};
        break;
    }
    return NULL;
}

/* As clip_to_code, for the memory dumps that lie over a binary. `bias` turns offsets into
 * addresses. */
static const uint8_t *clip_to_dumps(const struct at_capture *capture, uint64_t bias,
                                    uint64_t offset, struct at_window *window)
{
    uint64_t address = offset + bias;
    at_vector_for_each (dump, &capture->memory) {
        if (dump->address > address) {
            window->end = offset + AT_MIN(window->end - offset, dump->address - address);
            continue;
        }
        uint64_t within = address - dump->address;
        if (within >= dump->bytes.size) {
            window->start = offset - AT_MIN(offset - window->start, within - dump->bytes.size);
            continue;
        }
        uint64_t before = AT_MIN(offset - window->start, within);
        uint64_t after = AT_MIN(window->end - offset, dump->bytes.size - within);
        *window = (struct at_window){offset - before, offset + after};
        return dump->bytes.data + (within - before);
    }
    return NULL;
}

void at_cpu_state_find_code(const struct at_cpu_state *state, uint64_t address, struct at_code *ret)
{
    struct at_mapping mapping = find_mapping(state, address);
    uint64_t offset = address - mapping.bias;
    /* A mapping of a huge offset could wrap. */
    struct at_window window = {offset - AT_MIN(offset, address - mapping.addresses.start),
                               offset +
                                   AT_MIN(UINT64_MAX - offset, mapping.addresses.end - address)};
    const uint8_t *bytes = NULL;
    if (mapping.module != AT_NO_BINARY && at_window_holds(window, offset)) {
        const struct at_binary *binary = &state->session->binaries.items[mapping.module];
        if (binary->yields_to_dumps)
            bytes = clip_to_dumps(state->session->capture, mapping.bias, offset, &window);
        bytes = bytes ?: clip_to_code(binary, offset, &window);
    }
    struct at_window times = at_window_intersect(mapping.times, state->thread.times);
    bool lasts = !state->extent->unit->ticks_convert ||
                 (state->time != AT_TIME_UNKNOWN && times.end >= AT_TIME_UNKNOWN);
    *ret = (struct at_code){
        .start = window.start + mapping.bias,
        .size = window.end - window.start,
        .bytes = bytes,
        .bias = mapping.bias,
        .image = mapping.module,
        .until_ticks = lasts ? UINT64_MAX : 0,
    };
}

struct at_span at_cpu_state_code(const struct at_cpu_state *state, uint64_t address)
{
    struct at_code code;
    at_cpu_state_find_code(state, address, &code);
    uint64_t offset = address - code.start;
    return code.bytes ? (struct at_span){code.bytes + offset, code.size - offset}
                      : (struct at_span){0};
}

struct at_place at_cpu_state_place(const struct at_cpu_state *state, uint64_t address)
{
    struct at_mapping mapping = find_mapping(state, address);
    return (struct at_place){address - mapping.bias, mapping.module};
}
