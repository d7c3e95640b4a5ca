/*
 * The demo's subject: a depot that checks, prices and routes parcels. One of its decisions cannot
 * be predicted. With -DFIXED it gives the same answers without that branch.
 */
#include <stdint.h>
#include <stdio.h>

/* Each step stays a function of its own, as it would in a larger program. */
#define STEP __attribute__((noipa)) static

enum {
    PARCELS = 8000,
    SACK = 250,
    VAN_LIMIT = 512,
    OVERSIZE = 1016
};

struct parcel {
    uint32_t weight, postcode;
};

static struct parcel parcels[PARCELS];
static uint32_t loads[2], returned, sacks, revenue;

STEP void receive(void)
{
    uint64_t state = 1;
    for (int i = 0; i < PARCELS; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        parcels[i] = (struct parcel){(uint32_t)(state >> 54), (uint32_t)(state >> 40) % 200};
    }
}

STEP void send_back(void)
{
    returned++;
}

STEP void charge(uint32_t amount)
{
    revenue += amount;
}

STEP void open_sack(void)
{
    sacks++;
}

STEP void check_address(const struct parcel *parcel)
{
    if (parcel->postcode == 0)
        send_back();
}

STEP void price(const struct parcel *parcel)
{
    if (parcel->weight >= OVERSIZE)
        charge(40);
    charge(5);
}

STEP void pack(int number)
{
    if (number % SACK == 0)
        open_sack();
}

#ifdef FIXED
STEP void route(const struct parcel *parcel)
{
    loads[parcel->weight >= VAN_LIMIT] += parcel->weight;
}
#else
/* A compiler can turn a choice of values into a conditional select, but not a choice of calls. */
STEP void load_van(uint32_t weight)
{
    loads[0] += weight;
}

STEP void load_lorry(uint32_t weight)
{
    loads[1] += weight;
}

STEP void route(const struct parcel *parcel)
{
    if (parcel->weight < VAN_LIMIT)
        load_van(parcel->weight);
    else
        load_lorry(parcel->weight);
}
#endif

int main(void)
{
    receive();
    for (int i = 0; i < PARCELS; i++) {
        check_address(&parcels[i]);
        price(&parcels[i]);
        route(&parcels[i]);
        pack(i);
    }
    printf("%d parcels: van %u, lorry %u, returned %u, sacks %u, revenue %u\n", PARCELS, loads[0],
           loads[1], returned, sacks, revenue);
    return 0;
}
