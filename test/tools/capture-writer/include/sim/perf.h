/*
 * A streaming writer of perf.data, for tests and simulators. It writes what it is told, valid or
 * not. It remembers its first error, so a caller writes freely and checks at_sim_perf_finish.
 */
#pragma once

#include "support/build_id.h"
#include "support/error.h"
#include "support/provenance.h"

enum {
    AT_SIM_MAX_EVENTS = 8,
    AT_SIM_MAX_PMUS = 8,
    AT_SIM_SOFTWARE_PMU = 1,
    AT_SIM_AUX_PMU = 8,
    AT_SIM_MIDR_N1 = 0x413fd0c1,
    AT_SIM_AUXTRACE_CORESIGHT = 3,
    AT_SIM_AUXTRACE_SPE = 4,
};

enum at_sim_sample_type {
    AT_SIM_SAMPLE_IP = 1 << 0,
    AT_SIM_SAMPLE_TID = 1 << 1,
    AT_SIM_SAMPLE_TIME = 1 << 2,
    AT_SIM_SAMPLE_ID = 1 << 6,
    AT_SIM_SAMPLE_CPU = 1 << 7,
    AT_SIM_SAMPLE_STREAM_ID = 1 << 9,
    AT_SIM_SAMPLE_DATA_SRC = 1 << 15,
    AT_SIM_SAMPLE_IDENTIFIER = 1 << 16,
    AT_SIM_SAMPLE_USUAL = AT_SIM_SAMPLE_IP | AT_SIM_SAMPLE_TID | AT_SIM_SAMPLE_TIME |
                          AT_SIM_SAMPLE_CPU | AT_SIM_SAMPLE_IDENTIFIER,
};

enum at_sim_attr_flag {
    AT_SIM_EXCLUDE_USER = 1 << 4,
    AT_SIM_EXCLUDE_KERNEL = 1 << 5,
    AT_SIM_TRACKING = 1 << 8 | 1 << 9 | 1 << 13 | 1 << 23 | 1 << 24, /* mmap, comm, task, exec */
    AT_SIM_SAMPLE_ID_ALL = 1 << 18,
    AT_SIM_USE_CLOCKID = 1 << 25,
    AT_SIM_CONTEXT_SWITCH = 1 << 26,
};

enum at_sim_aux_flag {
    AT_SIM_AUX_TRUNCATED = 0x01,
    AT_SIM_AUX_OVERWRITE = 0x02,
    AT_SIM_AUX_PARTIAL = 0x04,
    AT_SIM_AUX_COLLISION = 0x08,
    AT_SIM_AUX_RAW = 0x100,
};

enum at_sim_feature {
    AT_SIM_FEATURE_BUILD_ID = 2,
    AT_SIM_FEATURE_HOSTNAME = 3,
    AT_SIM_FEATURE_OSRELEASE = 4,
    AT_SIM_FEATURE_VERSION = 5,
    AT_SIM_FEATURE_ARCH = 6,
    AT_SIM_FEATURE_NRCPUS = 7,
    AT_SIM_FEATURE_CPUID = 9,
    AT_SIM_FEATURE_CMDLINE = 11,
    AT_SIM_FEATURE_EVENT_DESC = 12,
    AT_SIM_FEATURE_PMU_MAPPINGS = 16,
    AT_SIM_FEATURE_AUXTRACE = 18,
    AT_SIM_FEATURE_DIR_FORMAT = 24,
    AT_SIM_FEATURE_COMPRESSED = 27,
    AT_SIM_FEATURE_COUNT = 256,
};

/* The values are the types of the records that hold the compressed bytes. */
enum at_sim_compression {
    AT_SIM_PLAIN = 0,
    AT_SIM_COMPRESSED = 81,
    AT_SIM_COMPRESSED2 = 83,
};

struct at_sim_event {
    const char *name;
    uint32_t type;
    uint64_t config, config1, config2, config3;
    uint64_t period, sample_type, flags;
};

struct at_sim_pmu {
    uint32_t type;
    const char *name;
};

/* Strings are borrowed until the writer is finished. A NULL one leaves its feature out. */
struct at_sim_options {
    bool pipe, big_endian;
    bool unfinished; /* as a killed recorder leaves it: no data size and no features */
    enum at_sim_compression compression;
    uint16_t compressed_size; /* the most zstd bytes in one record, or 0 for as many as fit */
    uint32_t cpus;
    uint64_t midr;          /* the CPUID feature, or 0 for none */
    uint64_t omit_features; /* a bit for each at_sim_feature to leave out */
    const char *hostname, *release, *arch;
    const char *command; /* split at spaces */
    struct at_sim_event events[AT_SIM_MAX_EVENTS];
    size_t event_count;
    struct at_sim_pmu pmus[AT_SIM_MAX_PMUS];
    size_t pmu_count;
};

/* As `perf record -e arm_spe_0//` on a Neoverse N1: the SPE event, then a tracking event. */
struct at_sim_options at_sim_spe_options(uint32_t cpus);

/* The id that records of an event carry on a CPU. `event` is an index into the options' events. */
uint64_t at_sim_event_id(size_t event, int32_t cpu);

/* Who, when and where: the fields of a record's trailer. */
struct at_sim_stamp {
    int32_t pid, tid, cpu;
    uint64_t time;
    /* An event's index + 1. With 0, trace records take the first event, and others the last. */
    uint32_t event;
};

struct at_sim_mapping {
    uint64_t start, size, offset;
    const char *path;
    struct at_build_id build_id; /* goes in the record if it has a size */
    struct at_inode inode;       /* goes there otherwise */
    bool kernel;
    bool data;     /* not executable */
    bool old_form; /* MMAP, not MMAP2 */
};

struct at_sim_clock {
    uint64_t shift, mult, zero, cycles, mask;
    bool short_counter;
    bool old_form; /* ends after `zero` */
};

struct at_sim_spe_cpu {
    uint64_t cpu, midr, pmu_type, min_interval;
    uint64_t event_filter; /* 0 leaves the word out, as perf did up to 6.17 */
};

struct at_sim_perf;

/* A path of "-" is standard output, which needs the pipe form unless it can seek. */
AT_MUST_USE struct at_error *at_sim_perf_create(const char *path,
                                                const struct at_sim_options *options,
                                                struct at_sim_perf **ret);

/* Writes the features and the header, and returns the first error since creation. */
AT_MUST_USE struct at_error *at_sim_perf_finish(struct at_sim_perf *perf);

void at_sim_perf_destroy(struct at_sim_perf *perf);
AT_DEFINE_AUTO(struct at_sim_perf, at_sim_perf_destroy)

/* The file offset of the next uncompressed byte. */
uint64_t at_sim_position(const struct at_sim_perf *perf);

/* Adds to the build-id feature; in the pipe form it is a record, written now. */
void at_sim_build_id(struct at_sim_perf *perf, const char *path, const struct at_build_id *id,
                     bool kernel);

/* Sets any feature section; in the pipe form it is a record, written now. */
void at_sim_feature(struct at_sim_perf *perf, uint8_t bit, struct at_span body);

/* Without this call the file has no TIME_CONV. */
void at_sim_time_conv(struct at_sim_perf *perf, const struct at_sim_clock *clock);

void at_sim_auxtrace_info(struct at_sim_perf *perf, uint32_t type, const uint64_t *words,
                          size_t count);
void at_sim_spe_info_v1(struct at_sim_perf *perf, uint32_t pmu_type, bool per_cpu);

/* With `cpus` NULL, each of the options' CPUs has their MIDR and the first event's PMU. */
void at_sim_spe_info_v2(struct at_sim_perf *perf, const struct at_sim_spe_cpu *cpus, size_t count);

/* In all of these, the stamp's thread is the one that the record is about. */
void at_sim_comm(struct at_sim_perf *perf, struct at_sim_stamp stamp, const char *name, bool exec);
void at_sim_fork(struct at_sim_perf *perf, struct at_sim_stamp stamp, int32_t ppid, int32_t ptid);
void at_sim_exit(struct at_sim_perf *perf, struct at_sim_stamp stamp, int32_t ppid, int32_t ptid);
void at_sim_mmap(struct at_sim_perf *perf, struct at_sim_stamp stamp,
                 const struct at_sim_mapping *mapping);
void at_sim_switch(struct at_sim_perf *perf, struct at_sim_stamp stamp, bool out);

/* The other thread is the next one when switching out, and the previous one when switching in. */
void at_sim_switch_cpu_wide(struct at_sim_perf *perf, struct at_sim_stamp stamp, bool out,
                            int32_t other_pid, int32_t other_tid);
void at_sim_itrace_start(struct at_sim_perf *perf, struct at_sim_stamp stamp);
void at_sim_hardware_id(struct at_sim_perf *perf, struct at_sim_stamp stamp, uint64_t word);
void at_sim_lost(struct at_sim_perf *perf, struct at_sim_stamp stamp, uint64_t count);
void at_sim_aux(struct at_sim_perf *perf, struct at_sim_stamp stamp, uint64_t offset, uint64_t size,
                uint64_t flags);
void at_sim_finish_round(struct at_sim_perf *perf);

struct at_sim_auxtrace {
    uint64_t offset; /* in the stream */
    uint64_t reference;
    int32_t index, tid, cpu; /* cpu is -1 for a per-thread buffer, tid -1 for all threads */
    bool unpadded;           /* perf pads the payload with zeros to a multiple of 8 */
};

void at_sim_auxtrace(struct at_sim_perf *perf, const struct at_sim_auxtrace *header,
                     struct at_span payload);

/* An AUX record and its AUXTRACE, at the place where the stamp's CPU last stopped. */
void at_sim_trace(struct at_sim_perf *perf, struct at_sim_stamp stamp, struct at_span payload,
                  uint64_t flags);

/* Any record; the body is in the file's byte order. With a stamp, it gets padding and a trailer. */
void at_sim_record(struct at_sim_perf *perf, uint32_t type, uint16_t misc, struct at_span body,
                   const struct at_sim_stamp *stamp);

/* Bytes between records, never compressed. */
void at_sim_bytes(struct at_sim_perf *perf, struct at_span bytes);
