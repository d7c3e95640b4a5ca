/* Hash tables: one with chains, and a global one with open addressing. */
#include "objects.h"

struct entry {
    struct entry *next;
    unsigned hash;
    int count;
    long key;
};

struct table {
    struct entry **buckets;
    size_t mask, used;
};

typedef struct {
    long key, value;
    char taken;
} Slot;

struct index {
    long probes;
    Slot slots[64];
} flat;

static unsigned hash_of(long key)
{
    return (unsigned)(key * 2654435761U >> 9);
}

static struct entry *look_up(const struct table *table, long key)
{
    struct entry *entry = table->buckets[hash_of(key) & table->mask];
    while (entry && (entry->hash != hash_of(key) || entry->key != key))
        entry = entry->next;
    return entry;
}

APART void grow(struct table *table)
{
    size_t mask = 2 * table->mask + 1;
    struct entry **buckets = calloc(mask + 1, sizeof(*buckets));
    for (size_t i = 0; i <= table->mask; i++) {
        while (table->buckets[i]) {
            struct entry *moved = table->buckets[i];
            table->buckets[i] = moved->next;
            moved->next = buckets[moved->hash & mask];
            buckets[moved->hash & mask] = moved;
        }
    }
    *table = (struct table){buckets, mask, table->used};
}

APART void count(struct table *table, long key)
{
    struct entry *entry = look_up(table, key);
    if (!entry) {
        if (++table->used > 2 * table->mask)
            grow(table);
        struct entry **bucket = &table->buckets[hash_of(key) & table->mask];
        entry = NEW(struct entry, 1);
        *entry = (struct entry){*bucket, hash_of(key), 0, key};
        *bucket = entry;
    }
    entry->count++;
}

APART void put(struct index *index, long key)
{
    unsigned i = hash_of(key) % 64;
    for (; index->slots[i].taken && index->slots[i].key != key; i = (i + 1) % 64)
        index->probes++;
    index->slots[i].taken = 1;
    index->slots[i].key = key;
    index->slots[i].value += key;
}

int main(void)
{
    MEMBER(struct entry, next), MEMBER(struct entry, hash), MEMBER(struct entry, count);
    MEMBER(struct entry, key), MEMBER(struct table, buckets), MEMBER(struct table, mask);
    MEMBER(struct table, used), MEMBER(struct index, probes);
    MEMBER(Slot, key), MEMBER(Slot, value), MEMBER(Slot, taken);
    struct table *table = NEW(struct table, 1);
    *table = (struct table){calloc(2, sizeof(void *)), 1, 0};
    struct index *indexes[] = {OBJECTS(struct index, &flat, 1), NEW(struct index, 1)};
    for (int i = 0; i < 2; i++)
        OBJECTS(Slot, indexes[i]->slots, 64);
    for (long i = 0; i < 100; i++) {
        count(table, i * i % 83);
        put(indexes[i & 1], i * i % 83);
    }
    return !look_up(table, 4);
}
