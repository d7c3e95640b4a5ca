#!/usr/bin/env python3
"""Times armtrace beside a peer, and prints a Markdown table of the medians of paired ratios.

Each pair of commands runs once to warm the page cache, then in alternating order, so that a
machine whose speed drifts treats both alike. Times are wall-clock, with output to /dev/null.
With --against, the peer of every row is the same command on another build of armtrace.
"""

import argparse
import dataclasses
import fnmatch
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OLDEST_PERF = (6, 13)  # older ones skip the branches that were predicted


@dataclasses.dataclass(frozen=True)
class Input:
    command: str  # writes {out}, of {records} records
    scale: float = 1  # of --records


@dataclasses.dataclass(frozen=True)
class Row:
    """In both commands, {NAME} stands for one of the tools or inputs, and ; joins two."""

    name: str
    title: str
    ours: str
    peer_title: str
    peer: str
    is_cost: bool = False  # the ratio is our time over the peer's


BULK = "{simulate} bulk {out} --records {records}"
INPUTS = {
    "n1": Input("{spe_capture} {out} --records {records} --layout n1"),
    "n1_regressed": Input("{spe_capture} {out} --records {records} --seed 2 --regress 10"),
    "kunpeng": Input("{spe_capture} {out} --records {records} --layout kunpeng"),
    "mixed": Input("{spe_capture} {out} --records {records} --layout mixed"),
    "etm": Input("{etm_capture} {out} --blocks 8"),
    "etm_one": Input("{etm_capture} {out}"),
    "etm_large": Input("{etm_capture} {out} --block-mib 64"),
    "etm_ten": Input("{etm_capture} {out} --blocks 80"),
    "bulk": Input(BULK),
    "bulk_large": Input(BULK, scale=4),
    "bulk_tenth": Input(BULK, scale=0.4),
    "contended": Input(f"{BULK} --cpus 64 --processes 1", scale=0.5),
    "contended_ten": Input(f"{BULK} --cpus 64 --processes 1", scale=5),
    "server": Input("{large_binary} {out}"),  # a folder, whose captures have a fixed size
}

REPORT = "report --itrace=b --stdio --sort dso,sym"
ETM_REPORT = "report --itrace=b --stdio --sort dso"


def stats_row(name: str, title: str) -> Row:
    return Row(f"stats-{name}", f"`stats`, {title}", f"{{armtrace}} stats {{{name}}}",
               f"`perf {REPORT}`", f"{{perf}} {REPORT} -i {{{name}}}")


def report_row(name: str, options: str) -> Row:
    return Row(f"{name}-n1", f"`stats {options}`, layout `n1`",
               f"{{armtrace}} stats {options} {{n1}}", "plain `stats`", "{armtrace} stats {n1}",
               is_cost=True)


def server_row(name: str, title: str, arguments: str) -> Row:
    symfs = "--symfs {server}/root"
    return Row(f"{name}-server", f"`{title}`, large binary", f"{{armtrace}} {arguments} {symfs}",
               f"`perf {REPORT}`", f"{{perf}} {REPORT} {symfs} -i {{server}}/osd-1.data")


def server_stats_row(name: str, options: str) -> Row:
    return server_row(name, f"stats {options}".strip(), f"stats {options} {{server}}/osd-1.data")


def view_row(view: str) -> Row:
    report = "report --itrace=i1i --stdio --sort dso,sym"
    return Row(f"{view}-n1", f"`stats --view {view}`, layout `n1`",
               f"{{armtrace}} stats --view {view} {{n1}}",
               f"`perf {report}`", f"{{perf}} {report} -i {{n1}}")


ROWS = [
    server_stats_row("stats", ""),
    server_stats_row("line", "--by line"),
    server_row("diff", "diff", "diff {server}/osd-1.data {server}/osd-2.data"),
    server_stats_row("outer-line", "--by outer-line"),
    server_stats_row("html", "--format html"),
    server_stats_row("baseline", "--by branch --format json"),
    stats_row("n1", "layout `n1`"),
    stats_row("kunpeng", "layout `kunpeng`"),
    stats_row("mixed", "layout `mixed`"),
    stats_row("bulk", "`bulk`, no symbols"),
    view_row("operations"),
    view_row("memory"),
    report_row("sharing", "--view sharing"),
    report_row("csv", "--by branch --format csv"),
    report_row("json", "--by branch --format json"),
    Row("decode-n1", "`decode`, symbolised, layout `n1`",
        "{armtrace} decode {n1} -F comm,tid,cpu,time,ip,symbol,offset,dso",
        "`perf script --itrace=i1i`, same fields",
        "{perf} script --itrace=i1i --ns -F comm,tid,cpu,time,ip,sym,symoff,dso -i {n1}"),
    Row("dump-n1", "`dump`, layout `n1`", "{armtrace} dump {n1}",
        "`perf report -D`", "{perf} report -D -i {n1}"),
    Row("diff-n1", "`diff`, layout `n1`", "{armtrace} diff {n1} {n1_regressed}",
        "`stats` on one input, then the other",
        "{armtrace} stats {n1} ; {armtrace} stats {n1_regressed}", is_cost=True),
    Row("stats-etm", "`stats`, ETM", "{armtrace} stats {etm}",
        f"`perf {ETM_REPORT}`", f"{{perf}} {ETM_REPORT} -i {{etm}}"),
    Row("calls-etm", "`stats --view calls`, ETM", "{armtrace} stats --view calls {etm}",
        f"`perf {ETM_REPORT}`", f"{{perf}} {ETM_REPORT} -i {{etm}}"),
    Row("last-etm", "`decode --last 20`, ETM", "{armtrace} decode --last 20 {etm}",
        "`stats`", "{armtrace} stats {etm}", is_cost=True),
    Row("annotate-etm", "`annotate` of the hottest code, ETM",
        "{armtrace} annotate --addr-range 0x4eb400-0x4eb800 {etm}",
        "`stats`", "{armtrace} stats {etm}", is_cost=True),
    Row("stats-etm-opencsd", "`stats --engine opencsd`, ETM",
        "{armtrace} stats --engine opencsd {etm}",
        f"`perf {ETM_REPORT}`", f"{{perf}} {ETM_REPORT} -i {{etm}}"),
    Row("engine-etm", "`stats -j 1`, ETM", "{armtrace} stats -j 1 {etm}",
        "OpenCSD with an empty callback", "{bare_opencsd} {etm}"),
    Row("engine-etm-cold", "`stats -j 1`, one ETM block", "{armtrace} stats -j 1 {etm_one}",
        "OpenCSD with an empty callback", "{bare_opencsd} {etm_one}"),
    Row("threads-etm", "`stats -j 2`, one 64 MiB ETM block", "{armtrace} stats -j 2 {etm_large}",
        "`-j 1`", "{armtrace} stats -j 1 {etm_large}"),
    Row("scale-etm", "`stats`, 80 ETM blocks", "{armtrace} stats {etm_ten}",
        "a tenth of the input", "{armtrace} stats {etm}", is_cost=True),
    Row("threads-spe", "`stats -j 2`, large `bulk`", "{armtrace} stats -j 2 {bulk_large}",
        "`-j 1`", "{armtrace} stats -j 1 {bulk_large}"),
    Row("read-n1", "`stats`, layout `n1`", "{armtrace} stats {n1}",
        "reading the file", "dd if={n1} of=/dev/null bs=128K status=none", is_cost=True),
    Row("scale-spe", "`stats`, large `bulk`", "{armtrace} stats {bulk_large}",
        "a tenth of the input", "{armtrace} stats {bulk_tenth}", is_cost=True),
    Row("scale-sharing", "`stats --view sharing`, 64 CPUs",
        "{armtrace} stats --view sharing {contended_ten}",
        "a tenth of the input", "{armtrace} stats --view sharing {contended}", is_cost=True),
]


def against_other_build(rows: list[Row]) -> list[Row]:
    """Rows that differ only in their peer become one."""
    by_command: dict[str, Row] = {}
    for row in rows:
        peer = row.ours.replace("{armtrace}", "{other}")
        by_command.setdefault(row.ours, dataclasses.replace(
            row, peer_title="the other build", peer=peer, is_cost=True))
    return list(by_command.values())


class Unavailable(Exception):
    """A tool that this machine lacks."""


def say(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)


@dataclasses.dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int  # resident, which includes the parts of mapped files that were in use


def timed(command: list[str]) -> Cost:
    if ";" in command:
        split = command.index(";")
        first, second = timed(command[:split]), timed(command[split + 1:])
        return Cost(first.seconds + second.seconds, max(first.peak_bytes, second.peak_bytes))
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True, errors="replace") as process:
        messages = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    elapsed = time.perf_counter() - start
    if process.returncode:
        raise SystemExit(f"bench: status {process.returncode} from {shlex.join(command)}\n"
                         f"{messages}")
    return Cost(elapsed, usage.ru_maxrss * 1024)


def perf_version(path: str) -> tuple[int, ...]:
    text = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
    return tuple(int(number) for number in re.findall(r"\d+", text)[:2])


class Names:
    """What each {NAME} in a command stands for. An input is made when it is first named."""

    def __init__(self, args: argparse.Namespace, **extra: str) -> None:
        self.args, self.extra = args, extra
        new_perf = args.shared / "tools/new-perf"
        self.tools: dict[str, Path | str] = {
            "armtrace": args.build / "bin/armtrace",
            "other": args.against,
            "simulate": args.build / "test/bin/armtrace-simulate",
            "spe_capture": args.shared / "tools/spe-capture",
            "etm_capture": args.shared / "tools/etm-capture",
            "large_binary": args.shared / "tools/large-binary",
            "bare_opencsd": args.build / "test/bin/bare-opencsd",
            "perf": args.perf or (new_perf if new_perf.exists() else "perf"),
        }

    def __getitem__(self, name: str) -> str:
        if name in self.extra:
            return self.extra[name]
        if name in INPUTS:
            return str(self.make_input(name))
        path = shutil.which(str(self.tools[name]))
        if not path:
            raise Unavailable(f"{self.tools[name]} is missing")
        if name == "perf" and perf_version(path) < OLDEST_PERF:
            raise Unavailable(f"{path} is too old for these captures; name a newer with --perf")
        return path

    def expand(self, template: str) -> list[str]:
        return [word.format_map(self) for word in template.split()]

    def make_input(self, name: str) -> Path:
        records = str(max(round(self.args.records * INPUTS[name].scale), 1))
        path: Path = self.args.cache / f"{name}-{records}.data"
        done = path.with_suffix(".done")  # an interrupted generator leaves half a file
        if not (done.exists() and path.exists()):
            command = Names(self.args, out=str(path), records=records).expand(INPUTS[name].command)
            say(f"making {path}")
            path.parent.mkdir(parents=True, exist_ok=True)
            done.unlink(missing_ok=True)
            timed(command)
            done.touch()
        return path


def measure(ours: list[str], peer: list[str], repeat: int,
            seconds: float) -> list[tuple[Cost, Cost]]:
    """Our cost and the peer's, for each round after the warm-up. Short runs are the noisiest."""
    pairs: list[tuple[Cost, Cost]] = []
    while len(pairs) <= repeat or sum(cost.seconds for pair in pairs for cost in pair) < seconds:
        if len(pairs) % 2:
            our_cost, peer_cost = timed(ours), timed(peer)
        else:
            peer_cost, our_cost = timed(peer), timed(ours)
        pairs.append((our_cost, peer_cost))
    return pairs[1:]


def format_row(row: Row, pairs: list[tuple[Cost, Cost]]) -> str:
    seconds = [(ours.seconds, peer.seconds) for ours, peer in pairs]
    ratios = [ours / peer if row.is_cost else peer / ours for ours, peer in seconds]
    ratio = statistics.median(ratios)
    times = [f"{statistics.median(side):.3f} s" for side in zip(*seconds)]
    peak_bytes = max(ours.peak_bytes for ours, _ in pairs)
    cells = [row.title, row.peer_title, *times,
             f"{ratio:.2f} times as {'long' if row.is_cost else 'fast'}",
             f"{min(ratios):.2f} to {max(ratios):.2f}", f"{peak_bytes / 1e6:,.0f} MB"]
    return f"| {' | '.join(cells)} |"


def describe_peer(args: argparse.Namespace, names: Names) -> str:
    if args.against:
        return f"the other build is {args.against}"
    try:
        return "perf " + ".".join(map(str, perf_version(names["perf"])))
    except Unavailable:
        return "no perf"


def describe_method(args: argparse.Namespace, names: Names) -> str:
    return (f"Medians of {args.repeat} paired runs, or of as many as fill {args.seconds:g} s, "
            f"on {len(os.sched_getaffinity(0))} CPUs "
            f"({os.uname().machine}); {describe_peer(args, names)}. "
            f"SPE inputs are simulated, with {args.records:,} "
            f"records, and {INPUTS['bulk_large'].scale:g} times that in the large one.")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     epilog=f"Rows: {' '.join(row.name for row in ROWS)}")
    parser.add_argument("rows", nargs="*", default=["*"], help="names or patterns (all)")
    parser.add_argument("--repeat", type=positive, default=5, help="least pairs for a row (5)")
    parser.add_argument("--seconds", type=float, default=12, help="least time for a row (12)")
    parser.add_argument("--records", type=positive, default=4_000_000,
                        help="records in an SPE input (4000000)")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--cache", type=Path, help="where inputs are kept (BUILD/bench)")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared",
                        help="the folder of generators (../shared)")
    parser.add_argument("--perf", help="the perf to run (SHARED/tools/new-perf, else perf)")
    parser.add_argument("--against", metavar="ARMTRACE",
                        help="time each row beside this other build, in place of its peer")
    args = parser.parse_args()
    if args.against is not None and not shutil.which(args.against):
        parser.error(f"--against: '{args.against}' is not a program")
    args.cache = args.cache or args.build / "bench"
    for pattern in args.rows:
        if not fnmatch.filter((row.name for row in ROWS), pattern):
            parser.error(f"no row matches '{pattern}'; --help lists them")
    return args


def main() -> None:
    args = parse_arguments()
    os.environ.pop("DEBUGINFOD_URLS", None)  # a server's time is neither side's
    names = Names(args)
    rows = [row for row in ROWS if any(fnmatch.fnmatch(row.name, each) for each in args.rows)]
    if args.against:
        rows = against_other_build(rows)
    lines = []
    for row in rows:
        try:
            peer, ours = names.expand(row.peer), names.expand(row.ours)
        except Unavailable as reason:
            say(f"skipping {row.name}: {reason}")
            continue
        say(f"timing {row.name}")
        lines.append(format_row(row, measure(ours, peer, args.repeat, args.seconds)))
    if not lines:
        raise SystemExit("bench: no row could run")
    print("| armtrace | Beside | armtrace's time | The other's | Ratio | Range "
          "| armtrace's peak |")
    print("|---|---|--:|--:|--:|--:|--:|")
    print(*lines, "", describe_method(args, names), sep="\n")


if __name__ == "__main__":
    main()
