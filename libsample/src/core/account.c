#include "sample/account.h"

static bool has_earlier_gap(const struct at_account *part, const struct at_account *sum)
{
    if (!part->gaps)
        return false;
    if (!sum->gaps)
        return true;
    if (part->first_gap_offset != sum->first_gap_offset)
        return part->first_gap_offset < sum->first_gap_offset;
    /* Two sources of a block tie, and which thread came first must not matter. */
    return strcmp(part->first_gap_reason, sum->first_gap_reason) < 0;
}

void at_account_add(struct at_account *sum, const struct at_account *part)
{
    if (has_earlier_gap(part, sum)) {
        sum->first_gap_is_later = part->first_gap_is_later;
        sum->first_gap_offset = part->first_gap_offset;
        sum->first_gap_reason = part->first_gap_reason;
    }
    sum->decoded_bytes += part->decoded_bytes;
    sum->padding_bytes += part->padding_bytes;
    sum->lead_in_bytes += part->lead_in_bytes;
    sum->damaged_bytes += part->damaged_bytes;
    sum->undecoded_bytes += part->undecoded_bytes;
    sum->unwanted_bytes += part->unwanted_bytes;
    sum->gaps += part->gaps;
    sum->other_operations += part->other_operations;
    sum->records += part->records;
    for (size_t i = 0; i < AT_ATTRIBUTIONS; i++)
        sum->attributed[i] += part->attributed[i];
    sum->unmapped += part->unmapped;
    sum->untimed += part->untimed;
    sum->unconverted += part->unconverted;
    sum->matched_ids |= part->matched_ids;
    sum->fast_bytes += part->fast_bytes;
    sum->ranges += part->ranges;
    sum->atoms += part->atoms;
    sum->overflows += part->overflows;
    sum->dead_ends += part->dead_ends;
    at_mismatches_add(&sum->mismatches, &part->mismatches);
    sum->summed |= part->summed;
    sum->doubts |= part->doubts;
}

void at_pass_account_deinit(struct at_pass_account *account)
{
    at_vector_deinit(&account->streams);
    at_vector_deinit(&account->binaries);
    at_vector_deinit(&account->undecoded);
}

struct at_binary_account at_pass_account_binary(const struct at_pass_account *account, size_t index)
{
    if (index >= account->binaries.count)
        return (struct at_binary_account){0};
    return account->binaries.items[index];
}
