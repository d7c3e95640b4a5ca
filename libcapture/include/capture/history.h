/*
 * Which thread ran where, and what it had mapped, at any time. A history is frozen before anyone
 * sees it, so any number of threads may query it without locks.
 *
 * Times are the recorder's nanoseconds. Each answer says how far it holds, so that a caller can
 * keep it and ask again only on leaving that window. No query is linear in the size of the history.
 */
#pragma once

#include "support/build_id.h"
#include "support/provenance.h"

/* An unknown CPU, process or thread. */
#define AT_NONE (-1)

/* The time of a sample that has none. It sees each thread and address as they last were. */
#define AT_TIME_UNKNOWN (UINT64_MAX - 1)

#define AT_NO_MODULE UINT32_MAX

/* From `start` up to, and not including, `end`. */
struct at_window {
    uint64_t start, end;
};

static inline bool at_window_holds(struct at_window window, uint64_t value)
{
    return value - window.start < window.end - window.start;
}

static inline struct at_window at_window_intersect(struct at_window a, struct at_window b)
{
    return (struct at_window){AT_MAX(a.start, b.start), AT_MIN(a.end, b.end)};
}

enum at_module_type {
    AT_MODULE_FILE,          /* an offset counts bytes of the file */
    AT_MODULE_VDSO,          /* likewise */
    AT_MODULE_KERNEL,        /* an offset is the run-time address */
    AT_MODULE_KERNEL_OBJECT, /* a loaded .ko; an offset counts from `load_address` */
    AT_MODULE_JIT,           /* anonymous code of one process; an offset is the run-time address */
    AT_MODULE_DATA,          /* heap, stack or anonymous data; an offset counts from its start */
    AT_MODULE_KERNEL_SYMBOL, /* a BPF program or a trampoline, whose path is its name; likewise */
};

/* Something that was mapped. Mappings of one file share a module. */
struct at_module {
    enum at_module_type type;
    const char *path; /* as recorded; "[kernel.kallsyms]"; "/tmp/perf-PID.map" for JIT code */
    struct at_build_id build_id;
    const char *anchor;    /* kernel: the symbol, such as "_text", that lay at `load_address` */
    uint64_t load_address; /* of anything in the kernel; 0 when unknown */
    uint64_t size;         /* of a kernel symbol */
    uint64_t zip_offset;   /* where in a zip file, such as an APK, the code was mapped from */
    bool is_compat;        /* the vDSO of a 32-bit process */
    struct at_inode inode; /* of a file without a build id */
    enum at_provenance provenance;
};

struct at_thread {
    int32_t pid, tid; /* pid is AT_NONE if no record names the thread */
    const char *comm; /* interned, or NULL */
    struct at_window times;
};

struct at_mapping {
    uint32_t module; /* AT_NO_MODULE where nothing is mapped */
    uint32_t origin; /* for at_history_origin; 0 if there is none */
    uint64_t bias;   /* address - bias is the offset in the module; 0 without one */
    struct at_window addresses, times;
};

struct at_history;

size_t at_history_module_count(const struct at_history *history);
const struct at_module *at_history_module(const struct at_history *history, uint32_t module);

/* Thread 0 is the idle thread, "swapper" of process 0. A reused id goes by time. */
struct at_thread at_history_thread(const struct at_history *history, int32_t tid, uint64_t time);

/* Every thread id that a record names, in rising order. */
size_t at_history_thread_ids(const struct at_history *history, const int32_t **ret_tids);

/* The thread on a CPU, from switch and trace-start records; its tid is AT_NONE if they don't say.
 */
struct at_thread at_history_running(const struct at_history *history, int32_t cpu, uint64_t time);

/* Whether the capture has any switch record. */
bool at_history_has_switches(const struct at_history *history);

/*
 * What lay at an address in a process, or in the kernel, which every process sees, AT_NONE too.
 * The answer holds throughout both windows: a later, overlapping mapping narrows them. Both always
 * contain the question, even where nothing is mapped (apart from the address UINT64_MAX).
 */
struct at_mapping at_history_mapping(const struct at_history *history, int32_t pid,
                                     uint64_t address, uint64_t time);

/*
 * Programs move their text onto anonymous memory, to get huge pages. For a mapping that has an
 * `origin`, this gives the file that had been mapped in its place.
 */
struct at_mapping at_history_origin(const struct at_history *history, struct at_mapping mapping);
