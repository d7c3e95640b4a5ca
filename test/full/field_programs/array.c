/* An array of structs, whose size is no power of two. */
#include "objects.h"

struct vector {
    double x, y;
};

struct particle {
    struct vector position, velocity;
    float mass;
    int id;
    struct particle *partner;
    int tags[2];
};

struct world {
    int count;
    struct particle *particles;
};

APART void advance(struct particle *particles, int count, double time)
{
    for (int i = 0; i < count; i++) {
        particles[i].position.x += time * particles[i].velocity.x;
        particles[i].position.y += time * particles[i].velocity.y;
    }
}

APART long sum_ids(const struct world *world)
{
    long sum = 0;
    for (int i = 0; i < world->count; i++)
        sum += world->particles[i].id + world->particles[i].partner->tags[i & 1];
    return sum;
}

APART float weigh(const struct particle *particles, const unsigned *order, size_t count)
{
    float sum = 0;
    while (count--)
        sum += particles[order[count]].mass;
    return sum;
}

APART int count_inversions(const struct particle *particles, int count)
{
    int inversions = 0;
    for (int i = 1; i < count; i++)
        inversions += particles[i - 1].mass > particles[i].mass;
    return inversions;
}

int main(int argc, char **argv)
{
    MEMBER(struct particle, position.x), MEMBER(struct particle, position.y);
    MEMBER(struct particle, velocity.x), MEMBER(struct particle, velocity.y);
    MEMBER(struct particle, mass), MEMBER(struct particle, id), MEMBER(struct particle, partner);
    MEMBER(struct particle, tags), MEMBER(struct world, count), MEMBER(struct world, particles);
    int count = 40 + argc;
    unsigned *order = calloc(count, sizeof(*order));
    struct world *world = NEW(struct world, 1);
    *world = (struct world){count, NEW(struct particle, count)};
    for (int i = 0; i < count; i++) {
        order[i] = i * 7 % count;
        world->particles[i].id = i;
        world->particles[i].mass = (float)order[i];
        world->particles[i].partner = &world->particles[order[i]];
    }
    advance(world->particles, count, 0.5);
    return sum_ids(world) + weigh(world->particles, order, count) <
           count_inversions(world->particles, count);
}
