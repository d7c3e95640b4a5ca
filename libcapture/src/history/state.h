/* The insides of a history and of its builder. */
#pragma once

#include "history/builder.h"
#include "history/spaces.h"
#include "support/map.h"
#include "support/strings.h"

enum {
    AT_KERNEL_SPACE = 0,
    AT_IDLE_THREAD = 0,
    AT_UNTIMED_SPACES = 3,
};

struct at_thread_state {
    uint64_t time;
    const char *comm;
    int32_t pid;
};

struct at_thread_history {
    int64_t tid;
    AT_VECTOR(struct at_thread_state) states;
};

/* The life of one address space, from a fork or an exec. */
struct at_epoch {
    uint64_t time;
    uint32_t space;
};

struct at_process_history {
    int64_t pid;
    AT_VECTOR(struct at_epoch) epochs;
    size_t born; /* the epoch that began the last process with this id */
    /* Where a sample without a time looks, in this order. */
    uint32_t untimed[AT_UNTIMED_SPACES];
    size_t untimed_count;
};

/* Where a record stands: by time, then by arrival. */
struct at_moment {
    uint64_t time, order;
};

/* A task that switch records name. There can be millions of those, so each holds only an index. */
struct at_runner {
    struct at_task task;
    struct at_moment first_named;
};

struct at_switch {
    uint64_t time;
    uint32_t runner;
    uint32_t order; /* of arrival */
};

struct at_cpu_history {
    int64_t cpu;
    /* The first item is who ran before the earliest record, and has that record's time. */
    AT_VECTOR(struct at_switch) switches;
    uint32_t sole_runner; /* if no other task is known to have run here */
};

struct at_history {
    struct at_strings strings;
    const char *idle_comm;
    AT_VECTOR(struct at_module) modules;
    struct at_spaces spaces;
    struct at_map threads, processes, cpus;
    struct at_map runners; /* the first is nobody */
    AT_VECTOR(int32_t) tids;
    bool has_switches;
};

enum at_task_event_type {
    AT_TASK_EVENT_MENTION, /* says only that the task exists */
    AT_TASK_EVENT_COMM,
    AT_TASK_EVENT_EXEC,
    AT_TASK_EVENT_FORK,
    AT_TASK_EVENT_SYNTHESIZED_FORK,
    AT_TASK_EVENT_MMAP,
    AT_TASK_EVENT_KERNEL_MMAP,
};

struct at_task_event {
    struct at_moment moment;
    enum at_task_event_type type;
    struct at_task task;
    uint32_t module; /* an index in the builder's `modules`, or AT_NO_MODULE to unmap */
    union {
        const char *comm;
        struct at_task parent;
        struct {
            struct at_window addresses;
            uint64_t bias;
            bool relocated;
        };
    };
};

/* A module as a map's key, so without padding. */
struct at_module_key {
    const char *path, *anchor;
    uint64_t load_address, size, zip_offset;
    uint32_t type, is_compat;
    struct at_inode inode;
    struct at_build_id build_id;
};

struct at_recorded_module {
    struct at_module_key key;
    uint64_t first_mapped, last_mapped;
    uint32_t final; /* its index in the history, once build ids by path are known */
};

struct at_path_build_id {
    const char *path;
    struct at_build_id build_id;
    bool several; /* different ones were listed for the path */
};

struct at_history_builder {
    struct at_history *history;
    AT_VECTOR(struct at_task_event) events;
    struct at_map modules, build_ids;
    uint64_t arrivals;
};

/* Applies the builder's events, which are in order, to its history's threads and processes. */
AT_MUST_USE struct at_error *at_history_replay(struct at_history_builder *builder);

/* Makes the history's modules from the recorded ones, and sets the `final` of those. */
AT_MUST_USE struct at_error *at_history_settle_modules(struct at_history_builder *builder);

/* Sets the `origin` of each version, once the spaces are frozen. */
AT_MUST_USE struct at_error *at_history_find_origins(struct at_history *history);
