#include "options.h"

enum {
    STATS = 1 << COMMAND_STATS,
    DIFF = 1 << COMMAND_DIFF,
    ANNOTATE = 1 << COMMAND_ANNOTATE,
    DECODE = 1 << COMMAND_DECODE,
    INFO = 1 << COMMAND_INFO,
    EXPORT = 1 << COMMAND_EXPORT,
    ALL = (1 << COMMAND_COUNT) - 1,
    SAMPLES = STATS | ANNOTATE | DIFF | DECODE | EXPORT, /* the commands that look beyond packets */
};

static const char rows[] = "Rows", comparison[] = "Comparison", filters[] = "Filters",
                  input[] = "Input", binaries[] = "Binaries", general[] = "General",
                  modes[] = "Other questions";

const struct option_spec option_table[OPTION_COUNT] = {
    [OPTION_TO] =
        {"to", 0, "KIND", EXPORT, rows,
         "bolt, llvm or autofdo for an optimiser; perfetto for a timeline; folded for a "
         "flame graph; pprof; lcov for coverage; archive for the binaries that the capture needs",
         NULL},
    [OPTION_VIEW] =
        {"view", 0, "VIEW", STATS | DIFF, rows,
         "branch (the default); operations for hot spots and their latency, which can also be by "
         "instruction or op; memory for loads and stores, which can also be by "
         "instruction, data, field or source; sharing for contended cache lines; calls for "
         "what each function cost in a CoreSight trace",
         NULL},
    [OPTION_BY] = {"by", 0, "KEYS", STATS | DIFF, rows,
                   "What a row is: a list of branch, line, outer-line, own-line, function, file, "
                   "dso, kind, cpu, pid, tid, comm, el",
                   NULL},
    [OPTION_INTERVAL] = {"interval", 0, "LENGTH", STATS | DIFF | EXPORT, rows,
                         "Also split rows by time, such as 100ms", NULL},
    [OPTION_SORT] =
        {"sort", 0, "COLUMN", STATS | DIFF, rows,
         "Order by misses (the default), branches, taken, miss_rate, instructions or a key column",
         NULL},
    [OPTION_TOP] = {"top", 0, "N", STATS | DIFF, rows,
                    "Show N rows and fold the rest; 0 for all (default: 20 in text, else all)",
                    NULL},
    [OPTION_MIN_SAMPLES] = {"min-samples", 0, "N", STATS | DIFF, rows,
                            "Fold rows with fewer than N samples", NULL},
    [OPTION_ALL] = {"all", 0, NULL, ANNOTATE, rows,
                    "Show all of a long function, and not only its hot regions", NULL},
    [OPTION_FIELDS] = {"fields", 'F', "LIST", DECODE, rows,
                       "Fields to show; +name and -name change the usual ones. An unknown name "
                       "lists them all",
                       NULL},
    [OPTION_ITRACE] =
        {"itrace", 0, "LETTERS", DECODE, rows,
         "One row for each event, with perf's letters: b branches, c calls, r "
         "returns, iN every Nth instruction, g call chain, l branch stack, f L1, m last-level "
         "cache, t TLB, a remote, M memory",
         NULL},

    [OPTION_RANGES] = {"ranges", 0, NULL, DECODE, rows,
                       "One row for each range of instructions that a CoreSight trace ran", NULL},
    [OPTION_INSN_TRACE] = {"insn-trace", 0, NULL, DECODE, rows,
                           "One row for each instruction and exception of a CoreSight trace, with "
                           "disassembly and source; --last adds the open calls",
                           NULL},
    [OPTION_CALL_TRACE] = {"call-trace", 0, NULL, DECODE, rows,
                           "One row for each call and exception of a CoreSight trace, indented by "
                           "depth, with its duration",
                           NULL},
    [OPTION_LAST] = {"last", 0, "N", DECODE, rows,
                     "Only the last N rows of each CPU: the path to a crash", NULL},
    [OPTION_PREDICTOR] = {"predictor", 0, "MODEL", STATS | ANNOTATE | DIFF, rows,
                          "Replay a CoreSight trace through gshare or tage, for modelled misses",
                          NULL},

    [OPTION_HOST] = {"host", 0, NULL, INFO, modes,
                     "Read no capture: can this machine record, and how?", NULL},
    [OPTION_SYSROOT] = {"sysroot", 0, "DIR", INFO, modes, "With --host, read DIR/sys and DIR/proc",
                        NULL},
    [OPTION_EMIT_CONFIG] = {"emit-config", 0, NULL, INFO, modes,
                            "Write the capture's topology as YAML, for --config", NULL},

    [OPTION_OLD] = {"old", 0, "CAPTURE", DIFF, comparison,
                    "A run of the old side; repeat it to use the spread between runs", NULL},
    [OPTION_NEW] = {"new", 0, "CAPTURE", DIFF, comparison, "A run of the new side; repeatable",
                    NULL},
    [OPTION_OLD_SYMFS] = {"old-symfs", 0, "DIR", DIFF, comparison,
                          "Look for the old side's binaries under DIR", NULL},
    [OPTION_NEW_SYMFS] = {"new-symfs", 0, "DIR", DIFF, comparison,
                          "Look for the new side's binaries under DIR", NULL},
    [OPTION_METRIC] = {"metric", 0, "METRIC", DIFF, comparison,
                       "With --view memory, the misses to judge: l1 (the default), llc or tlb",
                       NULL},
    [OPTION_WORK] = {"work", 0, "WORK", DIFF, comparison,
                     "How much work each side did: auto infers it (the default); same; or OLD,NEW "
                     "in any one unit",
                     NULL},
    [OPTION_MIN_GROWTH] = {"min-growth", 0, "PERCENT", DIFF, comparison,
                           "The least change in misses that decides a verdict (default: 5)", NULL},
    [OPTION_MIN_CHANGE] =
        {"min-change", 0, "POINTS", DIFF, comparison,
         "The least change in a branch's rate, in percentage points (default: 0.5)", NULL},
    [OPTION_FAIL_ON_REGRESSION] = {"fail-on-regression", 0, NULL, DIFF, comparison,
                                   "Exit with 1 if the verdict is regressed, and with 2 if a "
                                   "regression could not have been seen",
                                   NULL},
    [OPTION_FIRST_DIVERGENCE] = {"first-divergence", 0, NULL, DIFF, comparison,
                                 "Show the first branch at which two CoreSight paths part", NULL},

    [OPTION_CPU] = {"cpu", 'C', "LIST", ALL, filters, "Only these CPUs, such as 0,2-5", NULL},
    [OPTION_PID] = {"pid", 0, "LIST", SAMPLES, filters, "Only these processes", NULL},
    [OPTION_TID] = {"tid", 0, "LIST", SAMPLES, filters, "Only these threads", NULL},
    [OPTION_COMM] = {"comm", 0, "NAMES", SAMPLES, filters, "Only threads with these names",
                     "comms"},
    [OPTION_DSO] = {"dso", 0, "NAMES", SAMPLES, filters,
                    "Only these binaries, by path or file name", "dsos"},
    [OPTION_SYMBOL] =
        {"symbol", 0, "NAMES", SAMPLES, filters,
         "Only these functions; a name can be a glob, and can lack its template arguments",
         "symbols"},
    [OPTION_ADDR_RANGE] = {"addr-range", 0, "RANGE", ANNOTATE | DECODE, filters,
                           "Only the code at these addresses of its ELF file or memory dump: "
                           "START,END or START+SIZE; repeatable",
                           NULL},
    [OPTION_EL] = {"el", 0, "LIST", SAMPLES, filters, "Only these exception levels", NULL},
    [OPTION_TIME] = {"time", 0, "SPAN", SAMPLES, filters,
                     "Only this time: START,STOP in seconds, or a share such as 10%/2 or 0%-50%",
                     NULL},

    [OPTION_TRACE_ID] = {"trace-id", 0, "LIST", ALL, filters, "Only these CoreSight sources", NULL},

    [OPTION_INPUT] =
        {"input", 'i', "CAPTURE", ALL, input,
         "The capture: a perf.data file or directory, an Arm snapshot, a raw buffer, or - for "
         "standard input (default: perf.data)",
         NULL},
    [OPTION_INPUT_TYPE] =
        {"input-type", 0, "TYPE", ALL, input,
         "auto, perf, snapshot, spe or etm; needed only where the bytes are ambiguous", NULL},
    [OPTION_WRITE_POINTER] = {"write-pointer", 0, "OFFSET", ALL, input,
                              "Where a CoreSight ring buffer's oldest byte is; 0 if it is in order",
                              NULL},
    [OPTION_CONFIG] = {"config", 0, "FILE", ALL, input,
                       "A YAML file of CPU models or trace topology; repeatable", NULL},
    [OPTION_CPU_MODEL] = {"cpu-model", 0, "NAME", ALL, input,
                          "Take every CPU to be this model, such as neoverse-n1", NULL},

    [OPTION_ENGINE] = {"engine", 0, "ENGINE", ALL, input,
                       "The CoreSight decoder: auto, fast or opencsd", NULL},
    [OPTION_VERIFY] = {"verify", 0, NULL, ALL, input,
                       "Run both CoreSight engines, and exit with 1 at their first difference",
                       NULL},

    [OPTION_ELF] = {"elf", 0, "FILE[@ADDRESS]", ALL, binaries,
                    "Code for a raw buffer or a missing binary; ADDRESS is added to the file's "
                    "own addresses; repeatable",
                    NULL},
    [OPTION_SYMFS] = {"symfs", 0, "DIR", ALL, binaries, "Look for binaries under DIR", NULL},
    [OPTION_VMLINUX] = {"vmlinux", 'k', "FILE", ALL, binaries, "The kernel's ELF file", NULL},
    [OPTION_KALLSYMS] = {"kallsyms", 0, "FILE", ALL, binaries,
                         "A copy of the traced machine's /proc/kallsyms", NULL},
    [OPTION_BUILDID_DIR] = {"buildid-dir", 0, "DIR", ALL, binaries,
                            "perf's build-id cache (default: ~/.debug)", NULL},
    [OPTION_SOURCE_DIR] = {"source-dir", 0, "DIR", STATS | DIFF | ANNOTATE | DECODE, binaries,
                           "Look for source files under DIR; repeatable", NULL},
    [OPTION_NO_SOURCE] = {"no-source", 0, NULL, STATS | DIFF | ANNOTATE | DECODE, binaries,
                          "Leave all source text out, as for a page that others will see", NULL},

    [OPTION_FORMAT] = {"format", 0, "FORMAT", ALL, general, "How to write the output:", NULL},
    [OPTION_OUTPUT] = {"output", 'o', "FILE", ALL, general,
                       "Write to FILE, which is replaced only once the output is whole", NULL},
    [OPTION_STRICT] = {"strict", 0, NULL, ALL, general,
                       "Exit with 1 if any trace was lost or skipped, or contradicts the code",
                       NULL},
    [OPTION_JOBS] = {"jobs", 'j', "N", ALL, general,
                     "Threads (default: all CPUs); the output is the same for every N", NULL},
    [OPTION_HELP] = {"help", 'h', NULL, ALL, general, "Show this help", NULL},
};
