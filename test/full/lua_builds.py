"""Debian's Lua 5.4, built four ways, with and without a planted coin toss, run on one input."""

import hashlib
import shutil
import tarfile
from pathlib import Path

import truth
from common import ARMTRACE, execute, skip_without

WORK = truth.workspace("ARMTRACE_KEEP_LUA", ARMTRACE.parents[1] / "lua")
WORKLOAD = Path(__file__).absolute().with_name("lua_workload.lua")
PASSES = 150

BUILDS = {"O2": truth.GCC, "O3": truth.GCC, "lto": truth.GCC, "clang": truth.CLANG}
OPTIONS = {"O3": ["-O3"], "lto": ["-flto"]}
# Lua takes these from the clock and from addresses.
REPEATABLE = ["-Dluai_makeseed(L)=1", "-Dl_randomizePivot()=1"]

CULPRIT, CULPRIT_FILE = "luaH_getshortstr", "ltable.c"
TOSS = """\
  static unsigned long toss = 1;
  toss = toss * 6364136223846793005u + 1442695040888963407u;
  if (toss >> 40 & 1) __asm__ volatile("nop");
"""


def download(folder):
    """Fetches the source package from wherever this machine gets Debian's binary ones."""
    apt = truth.tool("apt-get")
    sources = execute([apt, "indextargets", "--format", "deb-src $(REPO_URI) $(RELEASE) main",
                       "Origin: Debian", "Identifier: Packages", "Component: main"]).stdout
    for name in "lists/partial", "cache", "none":
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "sources.list").write_text(sources)
    places = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none",
              "State::Lists": "lists", "Cache": "cache"}
    options = [f"-oDir::{key}={folder / name}" for key, name in places.items()]
    for command in ["update"], ["source", "--download-only", "lua5.4"]:
        if execute([apt, *options, *command], status=None, cwd=folder).returncode:
            skip_without("Debian's source package lua5.4")
    shutil.rmtree(folder / "lists")


def sources():
    """The text of each of the interpreter's files."""
    folder, pattern = WORK / "apt", "lua5.4_*.orig.tar.gz"
    if not any(folder.glob(pattern)):
        download(folder)
    with tarfile.open(max(folder.glob(pattern))) as archive:
        return {Path(file.name).name: archive.extractfile(file).read().decode() for file in archive
                if file.name.endswith((".c", ".h")) and not file.name.endswith("/luac.c")}


def with_toss(text):
    start = text.index("{\n", text.index(f"*{CULPRIT} (")) + 2
    return text[:start] + TOSS + text[start:]


def compile_both(name, files):
    """The planted build shares all its objects but one with the plain one."""
    plain, planted = WORK / name, WORK / f"{name}-toss"
    units = sorted(file for file in files if file.endswith(".c"))
    objects = [unit.replace(".c", ".o") for unit in units]
    compiler, options = BUILDS[name], OPTIONS.get(name, []) + REPEATABLE
    for folder in plain, planted:
        shutil.rmtree(folder, ignore_errors=True)
    plain.mkdir()
    for file, text in files.items():
        (plain / file).write_text(text)
    truth.compile_in(plain, compiler, *options, "-c", *units)
    shutil.copytree(plain, planted)
    (planted / CULPRIT_FILE).write_text(with_toss(files[CULPRIT_FILE]))
    truth.compile_in(planted, compiler, *options, "-c", CULPRIT_FILE)
    for folder in plain, planted:
        truth.compile_in(folder, compiler, *options, *objects, "-lm", "-o", "app")


def record(folder, seed):
    shutil.copyfile(WORKLOAD, folder / "input.lua")
    with truth.logged_run(folder, "input.lua") as output:
        (folder / "output").write_text(output)
        truth.simulate(folder, "perf.data", PASSES, seed)
        if not folder.name.endswith("-toss"):
            truth.simulate(folder, "long.data", 3 * PASSES, seed + 1)


def once(stamp, inputs, action):
    """Acts unless the stamp shows that it was done with these inputs. Returns their digest."""
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        stamp.unlink(missing_ok=True)
        action()
        stamp.write_text(digest)
    return digest


def prepare():
    """Fills WORK/NAME and WORK/NAME-toss for each build, unless an earlier run did."""
    files = sources()
    for number, (name, compiler) in enumerate(BUILDS.items()):
        version = execute([truth.tool(compiler[0]), "--version"]).stdout
        inputs = files, version, OPTIONS.get(name), REPEATABLE, CULPRIT, TOSS
        built = once(WORK / f"{name}.built", inputs, lambda: compile_both(name, files))
        inputs = built, WORKLOAD.read_text(), PASSES, truth.INTERVAL, truth.SIMULATOR.read_bytes()
        for folder, seed in (name, 10 * number + 1), (f"{name}-toss", 10 * number + 3):
            once(WORK / f"{folder}.recorded", inputs, lambda: record(WORK / folder, seed))
