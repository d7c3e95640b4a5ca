/* The manual's false sharing: two threads count in neighbouring members. */
struct counters {
    long hits, misses;
} counters;

void count_hit(void)
{
    counters.hits++;
}

void count_miss(void)
{
    counters.misses++;
}
