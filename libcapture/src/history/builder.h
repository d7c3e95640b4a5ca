/*
 * Collects a capture's records about threads and mappings, then freezes them into a history.
 * Records may come in any order; those with equal times keep the order in which they were added.
 * Give time 0 to a record that was synthesized, or that has no time. Strings are copied.
 */
#pragma once

#include "capture/history.h"
#include "support/error.h"

struct at_history_builder;

AT_MUST_USE struct at_error *at_history_builder_create(struct at_history_builder **ret);
void at_history_builder_destroy(struct at_history_builder *builder);
AT_DEFINE_AUTO(struct at_history_builder, at_history_builder_destroy)

struct at_task {
    int32_t pid, tid;
};

/* `exec` is misc bit 13: the process starts again with an empty address space. */
AT_MUST_USE struct at_error *at_history_add_comm(struct at_history_builder *builder, uint64_t time,
                                                 struct at_task task, const char *comm, bool exec);

/* `synthesized` is misc bit 13: the task already existed, and inherits no mappings. */
AT_MUST_USE struct at_error *at_history_add_fork(struct at_history_builder *builder, uint64_t time,
                                                 struct at_task task, struct at_task parent,
                                                 bool synthesized);

AT_MUST_USE struct at_error *at_history_add_exit(struct at_history_builder *builder, uint64_t time,
                                                 struct at_task task);

struct at_mmap {
    struct at_task task; /* ignored for the kernel */
    bool kernel;         /* the host's kernel or one of its modules; leave out a guest's */
    bool data;           /* not executable */
    uint64_t start, length, offset;
    const char *path;            /* exactly as recorded */
    struct at_build_id build_id; /* of size 0 if the record has none */
    struct at_inode inode;       /* which the record has otherwise */
};

AT_MUST_USE struct at_error *at_history_add_mmap(struct at_history_builder *builder, uint64_t time,
                                                 const struct at_mmap *mmap);

/* KSYMBOL: the kernel has generated a function at these addresses. A NULL name frees them. */
AT_MUST_USE struct at_error *at_history_add_kernel_symbol(struct at_history_builder *builder,
                                                          uint64_t time, struct at_window addresses,
                                                          const char *name);

/*
 * `task` is the trailer's. `other` is the body of a CPU-wide record (the next thread when `out`,
 * else the previous one), and {AT_NONE, AT_NONE} for a per-task record. `cpu` may be AT_NONE.
 */
AT_MUST_USE struct at_error *at_history_add_switch(struct at_history_builder *builder,
                                                   uint64_t time, int32_t cpu, struct at_task task,
                                                   bool out, struct at_task other);

/* ITRACE_START: the task runs on the CPU, which may be AT_NONE. */
AT_MUST_USE struct at_error *at_history_add_trace_start(struct at_history_builder *builder,
                                                        uint64_t time, int32_t cpu,
                                                        struct at_task task);

/* The build id of the path's mappings that carry none of their own. */
AT_MUST_USE struct at_error *at_history_add_build_id(struct at_history_builder *builder,
                                                     const char *path,
                                                     const struct at_build_id *build_id);

/* Afterwards the builder can only be destroyed. An empty builder gives an empty history. */
AT_MUST_USE struct at_error *at_history_freeze(struct at_history_builder *builder,
                                               struct at_history **ret);

void at_history_destroy(struct at_history *history);
AT_DEFINE_AUTO(struct at_history, at_history_destroy)
