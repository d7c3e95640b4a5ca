#include "etm/counter.h"

#include "etm/convert.h"

enum {
    BATCH = 1024
};

struct counter {
    struct at_tally *tally;
    struct at_predictor *predictor; /* or NULL */
    struct at_cpu_state state;
    struct at_account account;

    /* The last branch, which the predictor judges once its target is known. */
    struct at_outcome outcome;
    size_t cell; /* its entry in the tally's ranges, or SIZE_MAX */
    bool pending;
};

static bool select_group(struct counter *counter)
{
    const struct at_cpu_state *state = &counter->state;

    return at_tally_select(counter->tally, (struct at_group){NULL, state->thread.who, state->time});
}

static void judge(struct counter *counter, uint64_t target)
{
    if (!counter->pending)
        return;
    counter->pending = false;
    counter->outcome.target = counter->outcome.taken ? target : 0;
    if (at_predictor_step(counter->predictor, &counter->outcome) && counter->cell != SIZE_MAX)
        ((struct at_tally_range *)at_map_at(&counter->tally->ranges, counter->cell))->misses++;
}

static void lose_path(struct counter *counter, uint64_t target)
{
    judge(counter, target);
    if (counter->predictor)
        at_predictor_gap(counter->predictor);
}

/* False without memory. */
static bool count_range(struct counter *counter, const struct at_range *range)
{
    judge(counter, range->start);
    at_account_range(&counter->account, &counter->state, range);
    enum at_kind kind = at_range_kind(range);
    struct at_tally_range *entry = NULL;
    if (counter->state.selected) {
        entry = at_tally_range(counter->tally, at_range_place(range, at_range_last(range)), kind,
                               range->size - range->last_size, range->instructions);
        if (!entry)
            return false;
        entry->times += range->times;
        entry->taken += range->taken;
        entry->parts += range->is_part;
    }
    if (counter->predictor && kind != AT_KIND_NONE) {
        counter->outcome = (struct at_outcome){
            at_range_last(range), range->start + range->size, 0, kind, range->conditional,
            range->taken};
        counter->cell = entry ? at_map_index(&counter->tally->ranges, entry) : SIZE_MAX;
        counter->pending = true;
    }
    return true;
}

static bool count_event(struct counter *counter, const struct at_etm_event *event)
{
    switch (event->type) {
    case AT_ETM_RANGE:
        return count_range(counter, &event->range);
    case AT_ETM_EXCEPTION:
        judge(counter, event->exception.address);
        break;
    case AT_ETM_NO_CODE:
        counter->account.dead_ends++;
        if (!at_tally_add_dead_ends(counter->tally,
                                    at_cpu_state_place(&counter->state, event->value).binary, 1))
            return false;
        lose_path(counter, event->value);
        break;
    case AT_ETM_NO_PATH:
    case AT_ETM_GAP:
        lose_path(counter, 0);
        break;
    default:
        break;
    }
    return !at_cpu_state_follow(&counter->state, event) || select_group(counter);
}

struct at_error *at_etm_count(struct at_etm_reader *reader, struct at_tally *tally,
                              struct at_predictor *predictor, struct at_account *account)
{
    struct counter counter = {.tally = tally, .predictor = predictor};
    at_cpu_state_start(&counter.state, reader->session, reader->extent);
    AT_TRY_ALLOC(select_group(&counter));
    while (!reader->ended) {
        AT_TRY(at_etm_reader_fill(reader, BATCH));
        for (; reader->next < reader->ready; reader->next++)
            AT_TRY_ALLOC(count_event(&counter, &reader->queue.items[reader->next]));
    }
    judge(&counter, 0);
    struct at_account read = at_etm_reader_account(reader);
    at_account_add(account, &read);
    at_account_add(account, &counter.account);
    return NULL;
}
