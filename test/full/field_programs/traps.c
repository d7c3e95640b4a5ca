/* Code whose registers do not point to what their variables' types would suggest. */
#include "objects.h"

struct link {
    struct link *next, *previous;
};

struct task {
    long priority, deadline;
    struct link link;
    long runs, faults;
};

struct header {
    long length, capacity;
};

struct pair {
    long first, second;
};

struct page {
    int keys[8], values[8];
    long spare[2];
    long overflow;
};

#define TASK_OF(pointer) ((struct task *)((char *)(pointer)-offsetof(struct task, link)))

APART long sum_tasks(struct link *link)
{
    long sum = 0;
    for (; link; link = link->next)
        sum += TASK_OF(link)->priority + TASK_OF(link)->faults;
    return sum;
}

APART long sum_payload(struct header *header)
{
    long sum = 0;
    for (long i = 0; i < header->length; i++)
        sum += ((struct pair *)(header + 1))[i].second;
    return sum;
}

APART int value_before(struct page *page, long i)
{
    return page->values[i - 1] + page->values[i] + page->keys[i];
}

APART void bump_either(struct page *page, int which)
{
    ++*(which ? &page->spare[0] : &page->overflow);
}

APART long read_either(struct task *task, struct pair *pair, int which)
{
    return which ? task->deadline : pair->second;
}

APART long read_at(struct task *task, size_t offset)
{
    return *(long *)((char *)task + offset);
}

int main(void)
{
    MEMBER(struct task, priority), MEMBER(struct task, deadline), MEMBER(struct task, runs);
    MEMBER(struct task, faults), MEMBER(struct link, next), MEMBER(struct link, previous);
    MEMBER(struct task, link.next), MEMBER(struct task, link.previous);
    MEMBER(struct header, length), MEMBER(struct header, capacity);
    MEMBER(struct pair, first), MEMBER(struct pair, second);
    MEMBER(struct page, keys), MEMBER(struct page, values), MEMBER(struct page, spare);
    MEMBER(struct page, overflow);
    struct task *tasks = NEW(struct task, 4);
    for (int i = 0; i < 4; i++)
        OBJECTS(struct link, &tasks[i].link, 1)->next = i ? &tasks[i - 1].link : NULL;
    struct header *header = OBJECTS(struct header, calloc(10, sizeof(struct pair)), 1);
    struct pair *pairs = OBJECTS(struct pair, header + 1, 9);
    header->length = 9;
    struct page *page = NEW(struct page, 1);
    long sum = sum_tasks(&tasks[3].link) + sum_payload(header);
    for (int i = 1; i < 5; i++) {
        bump_either(page, i & 1);
        sum += value_before(page, i) + read_either(tasks, pairs, i & 1) + read_at(tasks, 8 * i);
    }
    return sum == 1;
}
