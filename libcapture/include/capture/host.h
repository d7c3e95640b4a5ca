/* What a Linux machine's sysfs and procfs say of its trace hardware, and of the right to use it. */
#pragma once

#include "capture/config.h"
#include "support/strings.h"
#include "support/vector.h"

enum at_answer {
    AT_ANSWER_UNKNOWN,
    AT_ANSWER_NO,
    AT_ANSWER_YES,
};

/* A number under /proc/sys/kernel. */
struct at_sysctl {
    bool known;
    long value;
};

struct at_host_pmu {
    const char *name;
    const char *cpus;      /* such as "0-63", or NULL */
    uint64_t min_interval; /* 0 when unknown */
};

/* Sorted, with shorter names first, so that cpu2 comes before cpu10. */
typedef AT_VECTOR(const char *) at_host_names;

/* An unknown string is NULL. */
struct at_host {
    const char *architecture, *os_release;
    enum at_answer arm;
    uint32_t midr;                    /* of the first CPU; 0 when unknown */
    const struct at_cpu_model *model; /* or NULL */
    const char *hypervisor;           /* the sign of a virtual machine, if there is one */
    bool kpti;                        /* known to be on; the kernel does not always tell */

    AT_VECTOR(struct at_host_pmu) spe;
    bool spe_described; /* by the firmware */
    bool spe_driver;

    bool coresight_pmu;
    at_host_names sources, sinks;

    struct at_sysctl paranoid, kptr_restrict;
    bool is_administrator, may_monitor, may_see_kernel; /* this process's capabilities */
    bool may_read_kcore;

    struct at_arena arena;
    bool failed;
};

/*
 * Reads `root`/sys and `root`/proc. What is absent or unreadable stays unknown, so it fails only if
 * `root` is no directory. Deinit the host even then.
 */
AT_MUST_USE struct at_error *at_host_init(struct at_host *host, const char *root,
                                          const struct at_config *config);
void at_host_deinit(struct at_host *host);
