#include "listing/held.h"

#include "record/record.h"

static const struct at_record no_record;

void at_held_append(struct at_buffer *list, const struct at_sample *sample)
{
    size_t record_size = sample->record->present ? sizeof(*sample->record) : 0;
    size_t callers_size = sample->caller_count * sizeof(*sample->callers);
    size_t branches_size = sample->branch_stack_size * sizeof(*sample->branch_stack);
    size_t size = sizeof(struct at_held) + record_size + callers_size + branches_size;
    struct at_held *held = (void *)at_buffer_reserve(list, size);
    if (!held)
        return;
    held->size = size;
    held->rows = 1;
    held->sample = *sample;
    held->sample.record = record_size ? NULL : &no_record;
    list->size += sizeof(*held);
    if (record_size)
        at_buffer_append(list, sample->record, sizeof(*sample->record));
    if (callers_size)
        at_buffer_append(list, sample->callers, callers_size);
    if (branches_size)
        at_buffer_append(list, sample->branch_stack, branches_size);
}

struct at_held *at_held_next(const struct at_buffer *list, size_t *offset)
{
    if (*offset >= list->size)
        return NULL;
    struct at_held *held = (void *)(list->data + *offset);
    *offset += held->size;
    struct at_sample *sample = &held->sample;
    const void *rest = held + 1;
    if (sample->record != &no_record) {
        sample->record = rest;
        rest = sample->record + 1;
    }
    sample->callers = rest;
    sample->branch_stack = (const void *)(sample->callers + sample->caller_count);
    return held;
}
