/* A sorted, doubly linked list. */
#include "objects.h"

struct node {
    long key;
    struct node *next, *previous;
    int hits;
    short flags;
};

struct list {
    size_t length;
    struct node *head;
};

static void insert(struct list *list, long key)
{
    struct node **link = &list->head, *previous = NULL;
    while (*link && (*link)->key < key) {
        previous = *link;
        link = &previous->next;
    }
    struct node *node = NEW(struct node, 1);
    *node = (struct node){key, *link, previous};
    if (node->next)
        node->next->previous = node;
    *link = node;
    list->length++;
}

APART struct node *find(struct list *list, long key)
{
    for (struct node *node = list->head; node; node = node->next) {
        if (node->key == key) {
            node->hits++;
            return node;
        }
    }
    return NULL;
}

APART long sum_of_pairs(const struct list *list)
{
    long sum = 0;
    for (const struct node *node = list->head; node->next && node->next->next; node = node->next)
        sum += node->next->next->key * node->next->hits + node->flags;
    return sum;
}

int main(void)
{
    MEMBER(struct node, key), MEMBER(struct node, next), MEMBER(struct node, previous);
    MEMBER(struct node, hits), MEMBER(struct node, flags);
    MEMBER(struct list, length), MEMBER(struct list, head);
    struct list *list = NEW(struct list, 1);
    for (long i = 0; i < 30; i++)
        insert(list, i * 7 % 30);
    for (long i = 0; i < 30; i += 3)
        find(list, i)->flags |= 1;
    return sum_of_pairs(list) < 0;
}
