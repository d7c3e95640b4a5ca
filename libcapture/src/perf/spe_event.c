/* What the SPE driver made of an event's attributes: its interval and its filters. */
#include "perf/reader.h"

enum {
    INTERVAL_GRAIN = 256,   /* the hardware has no bits for less */
    LARGEST_MINIMUM = 4096, /* of the least intervals that a core can recommend */
    MIN_LATENCY_BITS = 16,
};

/* The bits of `config`. */
enum {
    TIMESTAMPS = 0,
    PHYSICAL_ADDRESSES = 1,
    PHYSICAL_COUNTER = 2,
    JITTER = 16,
    BRANCH_FILTER = 32,
    LOAD_FILTER,
    STORE_FILTER,
    DISCARD,
    BRANCH_MASK,
    LOAD_MASK,
    STORE_MASK,
    SIMD_FILTER,
    SIMD_MASK,
    FLOAT_FILTER,
    FLOAT_MASK,
    CONFIG_END,
};

static const uint64_t largest_interval = 0xffffff00;

/* 0 if it depends on something that the capture does not say. */
static uint64_t effective_interval(const struct at_perf_reader *reader, uint64_t period,
                                   uint64_t minimum)
{
    if (!period)
        return 0;
    uint64_t interval = AT_MIN(period, largest_interval) / INTERVAL_GRAIN * INTERVAL_GRAIN;
    interval = AT_MAX(interval, (uint64_t)INTERVAL_GRAIN);
    /* Until Linux 6.17, the driver also raised it to the core's minimum. */
    unsigned release = at_perf_release(reader->capture->recording.os_release);
    if (release >= AT_RELEASE(6, 17) || interval >= (minimum ?: LARGEST_MINIMUM))
        return interval;
    if (minimum)
        return release ? minimum : 0;
    /* Unless it is given a period, perf asks for that minimum. */
    return reader->default_period && interval == period ? interval : 0;
}

static void read_type_filters(struct at_spe_event *event, uint64_t config)
{
    static const struct {
        unsigned type, filter, mask;
    } types[] = {
        {AT_SPE_BRANCH, BRANCH_FILTER, BRANCH_MASK}, {AT_SPE_LOAD, LOAD_FILTER, LOAD_MASK},
        {AT_SPE_STORE, STORE_FILTER, STORE_MASK},    {AT_SPE_SIMD, SIMD_FILTER, SIMD_MASK},
        {AT_SPE_FLOAT, FLOAT_FILTER, FLOAT_MASK},
    };
    for (size_t i = 0; i < AT_COUNT(types); i++) {
        bool wanted = config >> types[i].filter & 1;
        if (config >> types[i].mask & 1) {
            event->required_types |= wanted ? types[i].type : 0;
            event->refused_types |= wanted ? 0 : types[i].type;
        } else if (wanted) {
            event->wanted_types |= types[i].type;
        }
    }
}

static bool has_unknown_bits(const struct at_perf_attr *attr)
{
    uint64_t known = 1 << TIMESTAMPS | 1 << PHYSICAL_ADDRESSES | 1 << PHYSICAL_COUNTER;
    known |= 1 << JITTER;
    known |= at_low_bits(CONFIG_END) & ~at_low_bits(BRANCH_FILTER);
    return attr->config & ~known || attr->config2 >> MIN_LATENCY_BITS || attr->has_unknown_fields;
}

struct at_spe_event at_perf_spe_event(const struct at_perf_reader *reader,
                                      const struct at_perf_attr *attr, uint64_t min_interval)
{
    uint64_t period = attr->flags & AT_ATTR_FREQUENCY ? 0 : attr->period;
    struct at_spe_event event = {
        .name = attr->name,
        .pmu = attr->type,
        .period = period,
        .interval = effective_interval(reader, period, min_interval),
        .timestamps = attr->config >> TIMESTAMPS & 1,
        .physical_addresses = attr->config >> PHYSICAL_ADDRESSES & 1,
        .jitter = attr->config >> JITTER & 1,
        .branch_filter = attr->config >> BRANCH_FILTER & 1,
        .load_filter = attr->config >> LOAD_FILTER & 1,
        .store_filter = attr->config >> STORE_FILTER & 1,
        .discard = attr->config >> DISCARD & 1,
        .other_filters = attr->config & ~at_low_bits(BRANCH_MASK),
        .event_filter = attr->config1,
        .inverted_event_filter = attr->config3,
        .inverted_source_filter = attr->config4,
        .min_latency = (uint32_t)(attr->config2 & at_low_bits(MIN_LATENCY_BITS)),
        .exclude_user = attr->flags & AT_ATTR_EXCLUDE_USER,
        .exclude_kernel = attr->flags & AT_ATTR_EXCLUDE_KERNEL,
        .has_unknown_settings = has_unknown_bits(attr),
    };
    read_type_filters(&event, attr->config);
    return event;
}
