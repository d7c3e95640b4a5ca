#include "commands.h"

#include "report/format.h"

const struct command commands[COMMAND_COUNT] = {
    [COMMAND_STATS] =
        {
            .name = "stats",
            .operands = "[CAPTURE...]",
            .summary = "Report branch misses, hot spots, memory latency or call costs",
            .description =
                "Counts branches and their misses (mispredictions), and gives each miss rate with "
                "its 95% confidence interval. --view selects another report. Several captures are "
                "added together. Without --by, the text report shows the totals, the kinds of "
                "branch, and the functions and branches with the most misses.",
            .examples =
                "armtrace stats\narmtrace stats --by line --dso app\narmtrace stats --view memory "
                "--by field\narmtrace stats --by cpu --interval 100ms --format csv\n",
            .writes = AT_HOLDS_TABLES | AT_HOLDS_SUMMARY,
            .most_operands = SIZE_MAX,
            .main = stats_main,
        },
    [COMMAND_INFO] =
        {
            .name = "info",
            .operands = "[CAPTURE]",
            .summary = "Show what a capture holds, and whether it can be trusted",
            .description = "Shows how a capture was recorded, how much of its trace could be "
                           "decoded, and how to fix each problem that it has. With --host, it "
                           "shows whether this machine can record.",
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
            .summary = "Compare two runs, and report the changes that exceed noise",
            .description =
                "Compares the misses of two captures, scaled to the same amount of work, and gives "
                "a verdict. The captures can be of different builds. OLD and NEW default to "
                "perf.data.old and perf.data. Either can be a baseline, which is a report saved "
                "with `armtrace stats --by branch --format json`. Without --by, the text report "
                "lists the functions and branches that changed.",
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
            .summary = "Show a function's source and disassembly with its counts",
            .description = "Shows a function's source and instructions, with each branch's counts "
                           "and miss rate, the targets of indirect branches, and each load's "
                           "latency. Without --symbol or --addr-range, it shows the function with "
                           "the most misses, or with the most branches if there are no misses.",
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
            .summary = "List samples, branches, instructions or calls in time order",
            .description = "Lists the samples in time order, with their threads and symbols. By "
                           "default, a row is one SPE record, or one taken branch or exception of "
                           "a CoreSight trace. To list something else, give one of --itrace, "
                           "--ranges, --insn-trace and --call-trace. With --last, the rows are "
                           "grouped by CPU.",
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
            .summary = "List the raw packets of a trace",
            .description = "Lists the packets in each trace buffer. SPE packets are printed as "
                           "`perf report -D` prints them, and CoreSight packets as OpenCSD does.",
            .examples = "armtrace dump --cpu 0\n",
            .writes = AT_HOLDS_LINES,
            .most_operands = 1,
            .main = dump_main,
        },
    [COMMAND_EXPORT] =
        {
            .name = "export",
            .operands = "[CAPTURE] --to KIND",
            .summary = "Convert a capture to a profile, timeline or coverage file",
            .description = "Converts a capture to the format of another tool, which --to selects. "
                           "A bolt, llvm or autofdo profile covers one binary. Name it with --dso, "
                           "unless it has at least 80% of the branches.",
            .examples = "armtrace export --to bolt --dso app -o app.preagg\n"
                        "armtrace export --to perfetto -o trace.json\n"
                        "armtrace export --to folded | flamegraph.pl > app.svg\n",
            .writes = AT_HOLDS_FOREIGN,
            .most_operands = 1,
            .main = export_main,
        },
};
