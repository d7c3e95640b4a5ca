/* Finding and freeing the instructions of an annotation. */
#include "annotate/annotation.h"

static int compare_address(const void *address, const void *row)
{
    const struct at_instruction *instruction = row;
    uint64_t wanted = *(const uint64_t *)address;
    if (wanted < instruction->key.address)
        return -1;
    return wanted - instruction->key.address >= instruction->size;
}

struct at_instruction *at_annotation_find(const struct at_annotation *annotation, uint64_t address)
{
    return annotation->code.items
               ? bsearch(&address, annotation->code.items, annotation->code.count,
                         sizeof(struct at_instruction), compare_address)
               : NULL;
}

void at_instruction_deinit(struct at_instruction *instruction)
{
    at_vector_deinit(&instruction->targets);
    at_vector_deinit(&instruction->target_lines);
    at_latencies_deinit(&instruction->latencies);
    at_latencies_deinit(&instruction->all_latencies);
}
