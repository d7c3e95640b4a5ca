/* The state of one compilation, and the directives that README.md describes. */
#pragma once

#include "line.h"
#include "sim/perf.h"

enum {
    AUXTRACE_RECORD_SIZE = 48
};

struct compiler {
    const char *path;
    struct at_sim_options options;
    bool raw, directory, simpleperf;

    struct at_sim_perf *main; /* NULL until the first record */
    struct at_sim_perf *perf; /* where records go: `main`, or a part of a directory */
    unsigned parts;
    uint64_t part_start; /* the size of the header that the writer put on the open part */

    struct at_buffer payload; /* trace that no record holds yet */
    struct numbers words;     /* for the next `auxtrace-info` */
    AT_VECTOR(struct at_sim_spe_cpu) spe_cpus;
    struct numbers auxtrace_positions;
};

typedef void directive(struct compiler *compiler, struct line *line);

/* header.c */
directive do_capture, do_event, do_pmu;

/* metadata.c */
directive do_time_conv, do_spe_cpu, do_spe_info, do_words, do_auxtrace_info, do_build_id,
    do_feature;
struct at_build_id read_build_id(struct line *line, const char *key);

/* records.c */
directive do_comm, do_fork, do_exit, do_mmap, do_switch, do_itrace_start, do_hardware_id, do_lost,
    do_round, do_record, do_junk, do_aux, do_auxtrace, do_trace;

/* payload.c */
directive do_spe, do_bytes, do_cut, do_compress;

/* output.c */
directive do_part;
AT_MUST_USE struct at_error *output_begin(struct compiler *compiler);
AT_MUST_USE struct at_error *output_finish(struct compiler *compiler);
void compiler_deinit(struct compiler *compiler);
