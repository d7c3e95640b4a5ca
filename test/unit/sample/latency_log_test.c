#include "core/latency_log.h"

#include "harness.h"

enum {
    CELLS = 50,
    LATENCIES = 40,
};

/* Enough to be sorted several times on the way, and to overfill the runs of cell 0. */
TEST(the_log_keeps_every_count_in_little_room)
{
    static uint64_t expected[CELLS][LATENCIES][2], found[CELLS][LATENCIES][2];
    AT_AUTO(at_latency_log_deinit) struct at_latency_log log = {0};
    uint64_t seed = 1;
    for (size_t i = 0; i < 3500000; i++) {
        uint32_t cell = i % 4 ? (uint32_t)at_random_below(&seed, CELLS) : 0;
        uint16_t latency = i % 4 ? (uint16_t)at_random_below(&seed, LATENCIES) : 7;
        bool saturated = i % 5 == 0, counts = i % 7 != 0;
        EXPECT(at_latency_log_reserve(&log, 1));
        at_latency_log_add(&log, counts, cell, latency * 1680, saturated);
        expected[cell][latency][saturated] += counts;
    }
    EXPECT(log.runs.capacity < 2000000);
    EXPECT(at_latency_log_sort(&log) && log.runs.count < CELLS * LATENCIES * 2 + 50);
    uint64_t before = 0;
    at_vector_for_each (run, &log.runs) {
        uint64_t order = (uint64_t)run->cell << 32 | (uint64_t)run->cycles << 1 | run->saturated;
        EXPECT(order >= before);
        before = order;
        found[run->cell][run->cycles / 1680][run->saturated] += run->count;
    }
    EXPECT(memcmp(expected, found, sizeof(found)) == 0);
}
