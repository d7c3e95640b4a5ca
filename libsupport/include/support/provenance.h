/* What a capture says, apart from a build id, about which file ran. */
#pragma once

#include "support/base.h"

/* The kernel adds this to the path of a file that is no longer there. */
#define AT_DELETED_SUFFIX " (deleted)"

/* A file on the traced machine. It has no padding, so that it can be part of a map's key. */
struct at_inode {
    uint32_t major, minor; /* of the device */
    uint64_t number;       /* 0 when unknown */
    uint64_t generation;   /* tells apart the files that had one number in turn; 0 when unknown */
};

/* Whether two inodes of one device are known to be different files. */
static inline bool at_inodes_differ(const struct at_inode *a, const struct at_inode *b)
{
    if (!a->number || !b->number)
        return false;
    bool reused = a->generation && b->generation && a->generation != b->generation;
    return a->number != b->number || reused;
}

/* Why the file at a recorded path may not be the one that ran. */
enum at_provenance {
    AT_PROVENANCE_CLEAR,     /* nothing speaks against it */
    AT_PROVENANCE_DELETED,   /* the file had been deleted when it was recorded */
    AT_PROVENANCE_REPLACED,  /* another file took its path during the recording */
    AT_PROVENANCE_CONTESTED, /* several builds ran at the path, and nothing says which this is */
};
