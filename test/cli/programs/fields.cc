/* Global variables of many layouts, and instructions of each width for tests to sample. */
#include <ext/aligned_buffer.h>

struct point {
    int x, y;
};

struct shape {
    point corner;
    unsigned visible : 1, layer : 7, colour : 8;
    union {
        int radius;
        float ratio;
    };
    union {
        long number;
        char *text;
    } label;
    short sides[4];
    char last;
};

typedef struct {
    long hits, misses;
} Counts;

namespace game {
struct Named {
    const char *name;
};

class Player : public Named {
public:
    static int count;
    long score;
    Counts counts[3];
};
} // namespace game

shape shapes[2][3];
game::Player player;
Counts counts;
long plain[4];

struct cell {
    cell *next;
    __gnu_cxx::__aligned_membuf<point> storage;
} first_cell;

struct node {
    long key;
    node *left, *right;
};

extern "C" long grandchild_key(const node *root)
{
    return root->left->right->key;
}

extern "C" node *child(const node *parent, bool is_less)
{
    node *const *link = is_less ? &parent->left : &parent->right;
    /* This keeps the compiler from making a load for each side. */
    asm("" : "+r"(link));
    return *link;
}

asm(".globl _start, load1, load2, load4, load8, load16\n"
    "_start:\n"
    "load1: ldrb w0, [x1]\n"
    "load2: ldrh w0, [x1]\n"
    "load4: ldr w0, [x1]\n"
    "load8: ldr x0, [x1]\n"
    "load16: ldp x0, x2, [x1]\n");
