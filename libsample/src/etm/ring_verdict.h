/*
 * Where the evidence puts a ring's seam. It lies between the two syncs where time runs backwards or
 * the path stops agreeing with the code. Its exact place is known only if tracing visibly stopped
 * there: at the padding of a flush, or at an exception that nothing follows. A buffer that starts
 * where tracing started can also end at blank memory, or where someone cut the file.
 */
#pragma once

#include "etm/ring_evidence.h"

/* The newest trace ends within the arc, and at its end if that is exact. */
struct at_ring_verdict {
    struct at_arc arc;
    bool is_exact;
    enum at_seam_doubt doubt;
    size_t oddity; /* with AT_SEAM_SPLICED */
};

struct at_ring_verdict at_ring_judge(const struct at_ring_evidence *evidence);
