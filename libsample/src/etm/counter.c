#include "etm/counter.h"

#include "etm/convert.h"

enum {
    BATCH = 1024
};

static bool select_group(struct at_etm_counter *counter)
{
    const struct at_cpu_state *state = &counter->state;

    return at_tally_select(counter->tally, (struct at_group){NULL, state->thread.who, state->time});
}

static struct at_error *count_range(struct at_etm_counter *counter, const struct at_range *range)
{
    at_account_range(&counter->account, &counter->state, range);
    struct at_tally_range *entry = NULL;
    if (counter->state.selected) {
        entry = at_tally_range(counter->tally, at_range_place(range, at_range_last(range)),
                               at_range_kind(range), range->size - range->last_size,
                               range->instructions);
        AT_TRY_ALLOC(entry);
        entry->times += range->times;
        entry->taken += range->taken;
        entry->parts += range->is_part;
    }
    if (!counter->replay)
        return NULL;
    size_t cell = entry ? at_map_index(&counter->tally->ranges, entry) : SIZE_MAX;
    return at_replay_range(counter->replay, &counter->lane, &counter->state, range, cell);
}

static struct at_error *count_other(struct at_etm_counter *counter,
                                    const struct at_etm_event *event)
{
    if (event->type == AT_ETM_NO_CODE) {
        counter->account.dead_ends++;
        uint32_t binary = at_cpu_state_place(&counter->state, event->value).binary;
        AT_TRY_ALLOC(at_tally_add_dead_ends(counter->tally, binary, 1));
    }
    if (counter->replay)
        AT_TRY(at_replay_event(counter->replay, &counter->lane, &counter->state, event));
    if (at_cpu_state_follow(&counter->state, event))
        AT_TRY_ALLOC(select_group(counter));
    return NULL;
}

void at_etm_counter_start(struct at_etm_counter *counter, const struct at_etm_reader *reader)
{
    counter->account = (struct at_account){0};
    at_cpu_state_start(&counter->state, reader->session, reader->extent);
}

struct at_error *at_etm_counter_take(struct at_etm_counter *counter, struct at_etm_reader *reader)
{
    AT_TRY_ALLOC(select_group(counter));
    uint64_t ticks = counter->state.ticks;
    while (reader->next < reader->ready) {
        const struct at_etm_event *event = &reader->queue.items[reader->next++];
        if (event->type == AT_ETM_RANGE) {
            AT_TRY(count_range(counter, &event->range));
            continue;
        }
        AT_TRY(count_other(counter, event));
        if (counter->replay && counter->state.ticks != ticks)
            break;
    }
    return NULL;
}

void at_etm_counter_finish(const struct at_etm_counter *counter, const struct at_etm_reader *reader,
                           struct at_account *account)
{
    struct at_account read = at_etm_reader_account(reader);
    at_account_add(account, &read);
    at_account_add(account, &counter->account);
}

struct at_error *at_etm_count(struct at_etm_reader *reader, struct at_tally *tally,
                              struct at_account *account)
{
    struct at_etm_counter counter = {.tally = tally};
    at_etm_counter_start(&counter, reader);
    do {
        AT_TRY(at_etm_reader_fill(reader, BATCH));
        AT_TRY(at_etm_counter_take(&counter, reader));
    } while (!reader->ended);
    at_etm_counter_finish(&counter, reader, account);
    return NULL;
}
