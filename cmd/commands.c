#include "commands.h"

#include "report/format.h"

const struct command commands[COMMAND_COUNT] = {
    [COMMAND_STATS] =
        {
            .name = "stats",
            .operands = "[CAPTURE...]",
            .summary = "Which branches miss, and how often?",
            .description = "Counts branches and their misses, and gives each rate with its 95% "
                           "interval. Several captures add up. Without --by, text shows the "
                           "totals, the kinds, and the worst functions and branches.",
            .examples = "armtrace stats\n"
                        "armtrace stats --by line --dso app\n"
                        "armtrace stats --by cpu --interval 100ms --format csv\n",
            .writes = AT_HOLDS_TABLES | AT_HOLDS_SUMMARY,
            .most_operands = SIZE_MAX,
            .main = stats_main,
        },
    [COMMAND_INFO] =
        {
            .name = "info",
            .operands = "[CAPTURE]",
            .summary = "What was recorded, and can it be trusted?",
            .description = "Says how a capture was recorded, what became of its trace, and how to "
                           "cure each problem. With --host, says whether this machine can record.",
            .examples = "armtrace info\n"
                        "armtrace info --host\n"
                        "armtrace info snapshot/ --emit-config -o board.yaml\n",
            .writes = AT_HOLDS_FACTS,
            .most_operands = 1,
            .main = info_main,
        },
    [COMMAND_DIFF] =
        {
            .name = "diff",
            .operands = "[OLD NEW]",
            .summary = "What changed by more than noise?",
            .description =
                "Compares the misses of two captures for the same work, across rebuilds "
                "too. They default to perf.data.old and perf.data, and either may be a saved "
                "`stats --by branch --format json`. Without --by, it lists functions and branches.",
            .examples = "armtrace diff before.data after.data\n"
                        "armtrace diff baseline.json perf.data --fail-on-regression\n"
                        "armtrace diff good.data bad.data --first-divergence\n",
            .writes = AT_HOLDS_TABLES | AT_HOLDS_SUMMARY,
            .most_operands = 2,
            .main = diff_main,
        },
    [COMMAND_ANNOTATE] =
        {
            .name = "annotate",
            .operands = "[CAPTURE]",
            .summary = "Where in this function?",
            .description = "Shows a function's source and instructions, with each branch's counts "
                           "and miss rate, the targets of indirect branches, and each load's "
                           "latency. Without --symbol, it shows the worst function.",
            .examples = "armtrace annotate --symbol partition\n"
                        "armtrace annotate --source-dir ~/src/app --format html -o worst.html\n",
            .writes = AT_HOLDS_TABLES,
            .most_operands = 1,
            .main = annotate_main,
        },
    [COMMAND_DECODE] =
        {
            .name = "decode",
            .operands = "[CAPTURE]",
            .summary = "What happened, sample by sample?",
            .description = "Lists the samples in time order, with their threads and symbols. "
                           "Without --itrace, a row is one SPE record or one taken branch of a "
                           "CoreSight trace.",
            .examples = "armtrace decode --itrace=b\n"
                        "armtrace decode etr.bin --elf firmware.elf --insn-trace --last 20\n"
                        "armtrace decode -F time,symbol,line,latency --format jsonl\n",
            .writes = AT_HOLDS_LINES,
            .most_operands = 1,
            .main = decode_main,
        },
    [COMMAND_DUMP] =
        {
            .name = "dump",
            .operands = "[CAPTURE]",
            .summary = "Which packets are in the trace?",
            .description = "Lists the packets of each buffer. SPE's lines are those of "
                           "`perf report -D`.",
            .examples = "armtrace dump --cpu 0\n",
            .writes = AT_HOLDS_LINES,
            .most_operands = 1,
            .main = dump_main,
        },
    [COMMAND_EXPORT] =
        {
            .name = "export",
            .operands = "[CAPTURE] --to KIND",
            .summary = "The profile, as another tool wants it",
            .description = "Writes one binary's profile for an optimiser, a timeline for Perfetto, "
                           "stacks for a flame graph, or a tar of the capture's binaries. --dso "
                           "names the binary, unless one has most of the branches.",
            .examples = "armtrace export --to bolt --dso app -o app.preagg\n"
                        "armtrace export --to perfetto -o trace.json\n"
                        "armtrace export --to folded | flamegraph.pl > app.svg\n",
            .writes = AT_HOLDS_FOREIGN,
            .most_operands = 1,
            .main = export_main,
        },
};
