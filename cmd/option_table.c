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
                  modes[] = "Modes";

#define KEYS_OF_COMPARED_VIEWS                                                                     \
    "Group rows by these keys, separated by commas (default: function, though text may show "      \
    "several tables). The keys are function, file, line, outer-line, own-line, dso, cpu, pid, "    \
    "tid, comm and el. For inlined code, `line` is where it was written, `outer-line` is its "     \
    "call site in the containing function, and `own-line` is the innermost line outside "          \
    "system headers. The branch view adds `branch` and `kind`. The memory view adds "              \
    "`instruction`, `data` (the variable, mapping or page), `field` (the struct member) and "      \
    "`source` (where a load was served from)."

const struct option_spec option_table[OPTION_COUNT] = {
    [OPTION_TO] = {"to", 0, "KIND", EXPORT, rows,
                   "What to write (required). `bolt`, `llvm` and `autofdo` are profiles for "
                   "perf2bolt, llvm-profgen and AutoFDO. `perfetto` is a timeline, `folded` is "
                   "stacks for a flame graph, and `pprof` is a profile for go tool pprof. `lcov` "
                   "is line coverage, from CoreSight only. `archive` is a tar file of the binaries "
                   "that another machine needs to read the capture.",
                   NULL},
    [OPTION_VIEW] =
        {"view", 0, "VIEW", STATS | DIFF, rows,
         "What to report (default: branch). `branch` counts branches and their mispredictions. "
         "From SPE, `operations` shows hot spots and their latency, `memory` shows the latency and "
         "the cache and TLB misses of loads and stores, and `sharing` shows cache lines that CPUs "
         "contend for. From CoreSight, `calls` shows what each function cost.",
         NULL},
    [OPTION_BY] =
        {"by", 0, "KEYS", STATS | DIFF, rows,
         KEYS_OF_COMPARED_VIEWS
         " The operations view adds `instruction` and `op`. The calls view "
         "takes only function, dso, pid, tid and comm, and the sharing view takes no keys.",
         NULL},
    [OPTION_INTERVAL] = {"interval", 0, "LENGTH", STATS | DIFF | EXPORT, rows,
                         "Also group by time, in intervals of this length, such as 100ms. The "
                         "units are ns, us, ms and s. In the export command, this spaces the SPE "
                         "counters of --to perfetto (default: at most 2,000 points).",
                         NULL},
    [OPTION_SORT] = {"sort", 0, "COLUMN", STATS | DIFF, rows,
                     "Sort rows by this column, named as in CSV. The default is misses in the "
                     "branch view (branches if there are no misses), operations in the operations "
                     "view, latency_total in the memory and sharing views, and the inclusive cost "
                     "in the calls view. The branch view also takes branches, taken, miss_rate, "
                     "instructions or a key column. An unknown name lists the view's choices.",
                     NULL},
    [OPTION_TOP] =
        {"top", 0, "N", STATS | DIFF, rows,
         "Show the first N rows of each table, and fold the rest into one line. 0 shows all rows "
         "(default: 20 in text, 10 in markdown, 500 in html, and all in csv and json).",
         NULL},
    [OPTION_MIN_SAMPLES] =
        {"min-samples", 0, "N", STATS | DIFF, rows,
         "Fold the rows that have fewer than N samples into one line (default: 0).", NULL},
    [OPTION_ALL] = {"all", 0, NULL, ANNOTATE, rows,
                    "Show the whole function. By default, text shows only the hot regions of a "
                    "function that has over 400 instructions.",
                    NULL},
    [OPTION_FIELDS] =
        {"fields", 'F', "LIST", DECODE, rows,
         "The fields to show, separated by commas, such as time,cpu,symbol,latency. +NAME adds a "
         "field to the default ones, and -NAME removes one. An unknown name lists all the fields.",
         NULL},
    [OPTION_ITRACE] =
        {"itrace", 0, "LETTERS", DECODE, rows,
         "Show one row for each event, chosen with perf's letters: b for branches, c for calls, r "
         "for returns, and iN for every Nth SPE record or CoreSight instruction (CoreSight's "
         "default: 100000). lN adds a branch stack of up to N entries (default: 64). For CoreSight "
         "only, gN adds a call chain (default: 16). For SPE only, f selects L1 data cache events, "
         "m last-level cache events, t TLB events, a remote accesses, and M memory accesses.",
         NULL},

    [OPTION_RANGES] =
        {"ranges", 0, NULL, DECODE, rows,
         "Show one row for each range of consecutive instructions in a CoreSight trace.", NULL},
    [OPTION_INSN_TRACE] = {"insn-trace", 0, NULL, DECODE, rows,
                           "Show one row for each instruction and exception in a CoreSight trace, "
                           "with disassembly and source. With --last, also show the last fault and "
                           "the calls that were open at the end.",
                           NULL},
    [OPTION_CALL_TRACE] = {"call-trace", 0, NULL, DECODE, rows,
                           "Show one row for each call and exception in a CoreSight trace, "
                           "indented by call depth, with its duration.",
                           NULL},
    [OPTION_LAST] = {"last", 0, "N", DECODE, rows,
                     "Show only the last N rows of each CPU, such as those that led to a crash. "
                     "The CPUs are listed one after another, each in time order.",
                     NULL},
    [OPTION_PREDICTOR] = {"predictor", 0, "MODEL", STATS | ANNOTATE | DIFF, rows,
                          "Estimate mispredictions, which CoreSight does not record, by replaying "
                          "the trace through a model of a branch predictor: gshare or tage "
                          "(default: none). Neither is the predictor of a real core.",
                          NULL},

    [OPTION_HOST] = {"host", 0, NULL, INFO, modes,
                     "Check whether this machine can record SPE or CoreSight trace, and print the "
                     "`perf record` commands to use. No capture is read.",
                     NULL},
    [OPTION_SYSROOT] = {"sysroot", 0, "DIR", INFO, modes,
                        "With --host, read DIR/sys and DIR/proc instead of /sys and /proc.", NULL},
    [OPTION_EMIT_CONFIG] = {"emit-config", 0, NULL, INFO, modes,
                            "Write the capture's CPUs, trace units, sinks and binaries as YAML, "
                            "which you can edit and give to --config.",
                            NULL},

    [OPTION_OLD] = {"old", 0, "CAPTURE", DIFF, comparison,
                    "A capture or baseline from before the change. Repeat the option for up to 64 "
                    "runs, so that run-to-run variation is taken into account.",
                    NULL},
    [OPTION_NEW] = {"new", 0, "CAPTURE", DIFF, comparison,
                    "A capture or baseline from after the change. It can be repeated, like --old.",
                    NULL},
    [OPTION_OLD_SYMFS] =
        {"old-symfs", 0, "DIR", DIFF, comparison,
         "Look for the binaries of the old captures under DIR (default: as --symfs).", NULL},
    [OPTION_NEW_SYMFS] =
        {"new-symfs", 0, "DIR", DIFF, comparison,
         "Look for the binaries of the new captures under DIR (default: as --symfs).", NULL},
    [OPTION_METRIC] = {"metric", 0, "METRIC", DIFF, comparison,
                       "With --view memory, the misses to compare: l1 for the L1 data cache, llc "
                       "for the last-level cache, or tlb (default: l1).",
                       NULL},
    [OPTION_WORK] = {"work", 0, "WORK", DIFF, comparison,
                     "How much work each side did, by which its misses are scaled (default: auto). "
                     "`auto` infers the ratio from how often the same code ran on each side. "
                     "`same` says that every run did the same work. OLD,NEW gives each side's "
                     "total in any one unit, such as requests served.",
                     NULL},
    [OPTION_MIN_GROWTH] = {"min-growth", 0, "PERCENT", DIFF, comparison,
                           "The smallest change in misses that counts as a regression or an "
                           "improvement, as a percentage of the old misses (default: 5).",
                           NULL},
    [OPTION_MIN_CHANGE] =
        {"min-change", 0, "POINTS", DIFF, comparison,
         "The smallest change in one branch's miss rate that counts, in percentage points "
         "(default: 0.5, and between two builds at least --min-growth of the old rate). If you "
         "give this option, the total must also change by that many misses per 100 branches.",
         NULL},
    [OPTION_FAIL_ON_REGRESSION] =
        {"fail-on-regression", 0, NULL, DIFF, comparison,
         "Exit with 1 if the verdict is Regressed. Exit with 2 if a regression cannot be ruled "
         "out, because there are too few samples or there is no verdict.",
         NULL},
    [OPTION_FIRST_DIVERGENCE] =
        {"first-divergence", 0, NULL, DIFF, comparison,
         "Instead of comparing counts, show the first branch at which two CoreSight traces of one "
         "build go different ways. It follows the longest thread of each trace, unless you choose "
         "others with --tid OLD,NEW.",
         NULL},

    [OPTION_CPU] = {"cpu", 'C', "LIST", ALL, filters, "Keep only these CPUs, such as 0,2-5.", NULL},
    [OPTION_PID] = {"pid", 0, "LIST", SAMPLES, filters,
                    "Keep only these process ids, such as 100,200-205.", NULL},
    [OPTION_TID] = {"tid", 0, "LIST", SAMPLES, filters,
                    "Keep only these thread ids, such as 100,200-205.", NULL},
    [OPTION_COMM] =
        {"comm", 0, "NAMES", SAMPLES, filters,
         "Keep only threads with exactly these names, separated by commas. --comms is an alias.",
         "comms"},
    [OPTION_DSO] = {"dso", 0, "NAMES", SAMPLES, filters,
                    "Keep only these binaries, given by path or file name and separated by commas. "
                    "--dsos is an alias.",
                    "dsos"},
    [OPTION_SYMBOL] =
        {"symbol", 0, "NAMES", SAMPLES, filters,
         "Keep only these functions, separated by commas. A name can be mangled, can omit its "
         "template arguments, or can be a glob such as 'rocksdb::*'. To pick one of several "
         "functions with the same name, write it as reports do: 'parse(int)', 'parse (lexer.c)' or "
         "'parse at 0x4a10'. --symbols is an alias.",
         "symbols"},
    [OPTION_ADDR_RANGE] = {"addr-range", 0, "RANGE", ANNOTATE | DECODE, filters,
                           "Keep only the code at these addresses in its ELF file or memory dump: "
                           "START,END (END is excluded) or START+SIZE. The option can be repeated.",
                           NULL},
    [OPTION_EL] = {"el", 0, "LIST", SAMPLES, filters,
                   "Keep only these exception levels, from 0 to 3, such as 0 or 1-2.", NULL},
    [OPTION_TIME] =
        {"time", 0, "SPAN", SAMPLES, filters,
         "Keep only this span of time. Give START,STOP in seconds or in ticks (500t,900t), where "
         "either can be omitted, or a part of the capture, such as 0%-50%, or 10%/2 for the second "
         "tenth.",
         NULL},

    [OPTION_TRACE_ID] = {"trace-id", 0, "LIST", ALL, filters,
                         "Read only the CoreSight sources with these trace ids, such as 0x10,0x12. "
                         "`armtrace info` lists the ids.",
                         NULL},

    [OPTION_INPUT] = {"input", 'i', "CAPTURE", ALL, input,
                      "The capture to read (default: perf.data). It can be a perf.data file or "
                      "directory, an Arm snapshot directory, a raw SPE or CoreSight buffer, a hex "
                      "dump of such a buffer, or - for standard input.",
                      NULL},
    [OPTION_INPUT_TYPE] =
        {"input-type", 0, "TYPE", ALL, input,
         "The type of the capture: auto, perf, snapshot, spe for a raw SPE buffer, or etm for a "
         "raw CoreSight buffer (default: auto, which detects the type from the contents).",
         NULL},
    [OPTION_WRITE_POINTER] =
        {"write-pointer", 0, "OFFSET", ALL, input,
         "The sink's write pointer (RWP) for a raw CoreSight ring buffer, as the byte offset of "
         "the oldest data, such as 0x17f0. Give 0 if the buffer is already in order. An ETB counts "
         "words, so multiply its pointer by 4. By default, the offset is inferred from the trace.",
         NULL},
    [OPTION_CONFIG] = {"config", 0, "FILE", ALL, input,
                       "Read CPU models or the CoreSight topology from this YAML file. The option "
                       "can be repeated.",
                       NULL},
    [OPTION_CPU_MODEL] =
        {"cpu-model", 0, "NAME", ALL, input,
         "Interpret SPE records as those of this CPU model, such as neoverse-n1 (default: by the "
         "MIDR in the capture). An unknown name lists the models.",
         NULL},

    [OPTION_ENGINE] = {"engine", 0, "ENGINE", ALL, input,
                       "The CoreSight decoder (default: auto). `fast` is armtrace's own, for A64 "
                       "code in ETMv4 and ETE trace, and fails on other trace. `opencsd` is the "
                       "OpenCSD library. `auto` uses fast where it can, and opencsd elsewhere.",
                       NULL},
    [OPTION_VERIFY] = {"verify", 0, NULL, ALL, input,
                       "Decode a CoreSight trace with both the fast engine and OpenCSD. If they "
                       "differ, report the first difference and exit with 1.",
                       NULL},

    [OPTION_ELF] = {"elf", 0, "FILE[@ADDRESS]", ALL, binaries,
                    "Take code and symbols from this ELF file, for a raw buffer or for a binary "
                    "that is not found. ADDRESS is the load bias, which is added to the addresses "
                    "in the file. The option can be repeated.",
                    NULL},
    [OPTION_SYMFS] = {"symfs", 0, "DIR", ALL, binaries,
                      "Look for binaries under DIR, as DIR/PATH and then as DIR/NAME, instead of "
                      "at their recorded paths.",
                      NULL},
    [OPTION_VMLINUX] = {"vmlinux", 'k', "FILE", ALL, binaries,
                        "Take the kernel's code and symbols from this ELF file.", NULL},
    [OPTION_KALLSYMS] = {"kallsyms", 0, "FILE", ALL, binaries,
                         "Take the kernel's symbols from this copy of the traced machine's "
                         "/proc/kallsyms. Make the copy as root.",
                         NULL},
    [OPTION_BUILDID_DIR] = {"buildid-dir", 0, "DIR", ALL, binaries,
                            "Look for binaries in this perf build-id cache (default: ~/.debug, or "
                            ".debug under --symfs).",
                            NULL},
    [OPTION_SOURCE_DIR] =
        {"source-dir", 0, "DIR", STATS | DIFF | ANNOTATE | DECODE, binaries,
         "Look for source files under DIR. Source is shown by annotate, HTML reports, --insn-trace "
         "and the source_text field. The option can be repeated.",
         NULL},
    [OPTION_NO_SOURCE] =
        {"no-source", 0, NULL, STATS | DIFF | ANNOTATE | DECODE, binaries,
         "Leave out all source text, for example from an HTML report that you will share.", NULL},

    [OPTION_FORMAT] = {"format", 0, "FORMAT", ALL, general,
                       "The output format (default: text). Choose from:", NULL},
    [OPTION_OUTPUT] = {"output", 'o', "FILE", ALL, general,
                       "Write to FILE instead of standard output. An existing file is replaced "
                       "only once the output is complete.",
                       NULL},
    [OPTION_STRICT] = {"strict", 0, NULL, ALL, general,
                       "Exit with 1 if any trace was lost, damaged or not decoded, or if a "
                       "CoreSight trace does not match the code.",
                       NULL},
    [OPTION_JOBS] =
        {"jobs", 'j', "N", ALL, general,
         "Use N threads (default: one for each CPU). The output is the same for every N.", NULL},
    [OPTION_HELP] = {"help", 'h', NULL, ALL, general, "Show this help.", NULL},
};

const char *const option_help_for_diff[OPTION_COUNT] = {
    [OPTION_VIEW] = "What to compare (default: branch). `branch` compares branches and their "
                    "mispredictions. From SPE, `memory` compares the cache or TLB misses of "
                    "loads and stores.",
    [OPTION_BY] = KEYS_OF_COMPARED_VIEWS,
    [OPTION_SORT] =
        "Sort rows by the rise in this column of the stats command, such as misses or "
        "miss_rate, or by a key column (default: by extra misses). An unknown name lists the "
        "view's choices.",
};
