/* Follows pointers through one function, to learn what each of its loads and stores touches. */
#pragma once

#include "types/layout.h"

/* An entry of a table by address. */
struct at_known_spot {
    uint64_t address;        /* of a load or store */
    struct at_spot sides[2]; /* they differ if it touches one of two, by the way that it came */
};

/* Adds the function's loads and stores whose objects are known. */
void at_flow_find_spots(struct at_debug *debug, Dwarf_Die *function, struct at_map *spots);
