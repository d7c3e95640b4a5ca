/* Which registers an A64 load or store uses, and for what. */
#pragma once

#include "support/base.h"

/* For no register, and for the zero register. Number 31 is SP. */
#define AT_NO_REGISTER 32U

struct at_operands {
    unsigned base; /* AT_NO_REGISTER if the address has a form that is not followed */
    unsigned index, index_shift;
    int64_t offset;
    unsigned width;      /* in bytes, or 0 when unknown */
    bool loads, stores;  /* an atomic operation does both */
    unsigned data[2];    /* the registers that are moved whole, in the order of their addresses */
    uint32_t overwrites; /* a bit for each register that gets some other value */
    int64_t step;        /* is added to the base afterwards */
};

/* False for any other instruction. */
bool at_operands_decode(uint32_t word, struct at_operands *ret);
