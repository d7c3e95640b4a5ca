"""Binaries, debug information and source from servers that the test starts on loopback."""

import fcntl
import http.server
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import tarfile
import threading
import time
import unittest
import urllib.request

from common import (CROSS, EMULATOR, ENVIRONMENT, PROGRAMS, SCRATCH, START, TIMEOUT, armtrace,
                    compile_script, cross_compile, decode, execute, main, pick, program, scratch,
                    skip_without, stats, warnings)

HOST = "127.0.0.1"
ABSENT = "/absent/app"
OTHER_ID = "ab" * 20


def isolate():
    """Moves the tests to a network of their own, since an old debuginfod listens everywhere."""
    unshare = ["unshare", "--map-root-user", "--net"]
    if "ARMTRACE_ISOLATED" in os.environ:
        set_flags, up = 0x8914, 1  # SIOCSIFFLAGS, IFF_UP
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))
    elif shutil.which("unshare") and execute([*unshare, "true"], status=None).returncode == 0:
        sys.exit(subprocess.call([*unshare, sys.executable, *sys.argv],
                                 env={**os.environ, "ARMTRACE_ISOLATED": "1"}))


def client(url, **variables):
    """An environment that names one server and an empty cache, and no proxy."""
    kept = {name: value for name, value in ENVIRONMENT.items()
            if not name.startswith("DEBUGINFOD_") and not name.lower().endswith("_proxy")}
    return {**kept, "DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(scratch()), **variables}


def bound_socket():
    listener = socket.socket()
    listener.bind((HOST, 0))
    return listener


def url_of(listener):
    return f"http://{HOST}:{listener.getsockname()[1]}"


def capture(*binaries):
    """One branch at `odd` in each of these pairs of a path and a build id."""
    app, script = program(), START
    for pid, (path, build_id) in enumerate(binaries, 1):
        script += app.mmap(pid, path).rstrip() + f" build-id={build_id}\n"
        script += f"spe op=branch bits=cond pc={app.pc('odd')} context={pid} ts=1000\n"
    return compile_script(script + "trace cpu=0 time=2000\n")


def places(report):
    return pick(report["rows"], "symbol", "line")


def objcopy(option, source, target=None):
    target = target or scratch()
    execute([CROSS + "objcopy", option, source, target])
    return target


def variant(build_id, *options):
    """The same program under another build id."""
    return cross_compile("-pie", f"-Wl,--build-id=0x{build_id}", *options, PROGRAMS / "kinds.S",
                         PROGRAMS / "sort.c")


class WithServer(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        if EMULATOR:
            raise unittest.SkipTest("this machine's libdebuginfod is for another processor")
        if not shutil.which("debuginfod"):
            skip_without("debuginfod")
        cls.app = program()
        cls.known = [("choose", cls.app.line["odd"])]
        cls.capture = capture((ABSENT, cls.app.build_id))


class Elfutils(WithServer):
    SHORT_ID, PLAIN_ID, PACKAGED_ID = "cd" * 16, "ef" * 20, "12" * 20

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        folder = scratch()
        folder.mkdir()
        cls.stripped = objcopy("--strip-all", cls.app.path, folder / "app")
        objcopy("--only-keep-debug", cls.app.path, folder / "app.debug")
        shutil.copy(variant(cls.SHORT_ID), folder / "short")
        cls.plain = objcopy("--strip-debug", variant(cls.PLAIN_ID), folder / "plain")
        # The source of this one is in the server's archive, and nowhere on disk.
        cls.packaged = variant(cls.PACKAGED_ID, f"-fdebug-prefix-map={PROGRAMS}=/absent/src")
        with tarfile.open(folder / "package.tar", "w") as archive:
            archive.add(cls.packaged, "./usr/bin/app")
            archive.add(PROGRAMS / "kinds.S", "./absent/src/kinds.S")
        with bound_socket() as probe:
            cls.url, port = url_of(probe), probe.getsockname()[1]
        local = []
        if "ARMTRACE_ISOLATED" not in os.environ:
            if "--listen-address" not in execute(["debuginfod", "--help"]).stdout:
                raise unittest.SkipTest("without unshare, this debuginfod cannot keep to loopback")
            local = [f"--listen-address={HOST}"]
        server = subprocess.Popen(["debuginfod", "-F", "-Z", ".tar", "-d", scratch(), "-p",
                                   str(port), *local, folder], env=client("", TMPDIR=str(SCRATCH)),
                                  stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        cls.addClassCleanup(server.wait)
        cls.addClassCleanup(server.kill)
        for build_id, kind in [(cls.app.build_id, "executable"), (cls.app.build_id, "debuginfo"),
                               (cls.SHORT_ID, "debuginfo"), (cls.PLAIN_ID, "executable"),
                               (cls.PACKAGED_ID, "source/absent/src/kinds.S")]:
            cls.await_scan(server, f"{cls.url}/buildid/{build_id}/{kind}")

    @staticmethod
    def await_scan(server, url):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        deadline = time.monotonic() + TIMEOUT
        while server.poll() is None and time.monotonic() < deadline:
            try:
                return opener.open(url, timeout=TIMEOUT).close()
            except OSError:
                time.sleep(0.05)
        raise AssertionError(f"debuginfod never served {url}")

    def report(self, path):
        return stats(path, "--by", "branch", env=client(self.url))

    def test_a_missing_binary_gets_names_and_lines(self):
        self.assertIn("missing-binary", warnings(stats(self.capture)))
        report = self.report(self.capture)
        self.assertEqual((places(report), warnings(report)), (self.known, {}))

    def test_a_stripped_binary_gets_names_and_lines(self):
        path = capture((self.stripped, self.app.build_id))
        self.assertEqual(places(stats(path, "--by", "branch")), [(None, None)])
        self.assertEqual(places(self.report(path)), self.known)

    def test_names_come_from_a_binary_without_dwarf(self):
        path = capture((objcopy("--strip-all", self.plain), self.PLAIN_ID))
        self.assertEqual(places(self.report(path)), [("choose", None)])

    def test_the_recorded_build_replaces_a_rebuilt_file(self):
        report = self.report(capture((variant(OTHER_ID), self.app.build_id)))
        self.assertEqual((places(report), warnings(report)), (self.known, {}))

    def test_a_padded_build_id(self):
        self.assertEqual(places(self.report(capture((ABSENT, self.SHORT_ID + "00" * 4)))),
                         self.known)

    def test_an_unknown_build_stays_missing(self):
        report = self.report(capture((ABSENT, OTHER_ID)))
        self.assertEqual((places(report), list(warnings(report))),
                         ([(None, None)], ["missing-binary"]))

    def test_source(self):
        for binary in (ABSENT, self.packaged):
            with self.subTest(binary):
                page = armtrace("annotate", capture((binary, self.PACKAGED_ID)),
                                env=client(self.url))
                self.assertIn("// @odd", page.stdout)
        page = armtrace("annotate", capture((self.packaged, self.PACKAGED_ID)))
        self.assertNotIn("// @odd", page.stdout)

    def test_the_longest_tail_in_a_source_folder_comes_first(self):
        near, far = scratch(), scratch()
        for path, mark in (near / "kinds.S", "@short"), (far / "src" / "kinds.S", "@long"):
            path.parent.mkdir(parents=True)
            path.write_text((PROGRAMS / "kinds.S").read_text().replace("@odd", mark))
        page = armtrace("annotate", capture((ABSENT, self.PACKAGED_ID)), "--source-dir", near,
                        "--source-dir", far, env=client(self.url))
        self.assertIn("// @long", page.stdout)

    def test_a_kernel_that_was_moved_at_boot(self):
        bias = 0xFFFF800008000000
        listing = execute([CROSS + "nm", self.app.path]).stdout
        anchor = bias + int(re.search(r"(\w+) T _start", listing)[1], 16)
        path = compile_script(
            f"{START}build-id kernel path=[kernel.kallsyms] id={self.app.build_id}\n"
            f"mmap kernel start={bias} size=0x10000 offset={anchor} path=[kernel.kallsyms]_start\n"
            f"spe op=branch bits=cond el=1 pc={bias + self.app.address['odd']} ts=1000\n"
            "trace cpu=0 time=2000\n")
        self.assertEqual(places(stats(path, "--by", "branch")), [(None, None)])
        self.assertEqual(places(self.report(path)), self.known)

    def test_other_commands(self):
        self.assertEqual(pick(decode(self.capture, env=client(self.url)), "symbol"), ["choose"])
        environment = client(self.url)
        self.assertIn(environment["DEBUGINFOD_CACHE_PATH"],
                      armtrace("info", "--format", "json", self.capture, env=environment).stdout)


class Faults(WithServer):
    def serve(self, files):
        """Starts a server of these bytes. Returns its URL, and the growing list of requests."""
        requests = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                requests.append(self.path)
                body = files.get(self.path.split("/")[3], b"")
                self.send_response(200 if body else 404)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        server = http.server.HTTPServer((HOST, 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return url_of(server.socket), requests

    def assert_unnamed(self, environment, code, reason):
        report = stats(self.capture, "--by", "branch", env=environment)
        self.assertEqual(places(report), [(None, None)])
        self.assertIn(reason, warnings(report)[code][0])

    def test_another_build_is_refused(self):
        url, _ = self.serve({"executable": variant(OTHER_ID).read_bytes()})
        self.assert_unnamed(client(url), "build-id-mismatch", OTHER_ID)

    def test_debug_information_of_another_build_is_refused(self):
        stripped = objcopy("--strip-all", self.app.path)
        url, requests = self.serve({"executable": stripped.read_bytes(),
                                    "debuginfo": variant(OTHER_ID).read_bytes()})
        self.assertEqual(places(stats(self.capture, "--by", "branch", env=client(url))),
                         [(None, None)])
        self.assertIn(f"/buildid/{self.app.build_id}/debuginfo", requests)

    def test_a_page_in_place_of_a_binary(self):
        url, _ = self.serve({"executable": b"<html>Sign in</html>" * 10})
        self.assert_unnamed(client(url), "unusable-binary", "ELF")

    def test_each_build_is_asked_for_once(self):
        url, requests = self.serve({})
        environment, cache = client(url), scratch()
        cache.mkdir()
        (cache / "cache_miss_s").write_text("0")  # or else the library would remember the miss
        environment["DEBUGINFOD_CACHE_PATH"] = str(cache)
        stats(capture(*[(f"{ABSENT}{i}", OTHER_ID) for i in range(5)]), env=environment)
        self.assertEqual(requests, [f"/buildid/{OTHER_ID}/{kind}"
                                    for kind in ("executable", "debuginfo")])

    def test_nothing_is_asked_for_a_whole_binary(self):
        url, requests = self.serve({})
        report = stats(capture((self.app.path, self.app.build_id)), "--by", "branch",
                       env=client(url))
        self.assertEqual((places(report), requests), (self.known, []))

    def test_a_dead_server(self):
        with bound_socket() as closed:
            self.assert_unnamed(client(url_of(closed)), "missing-binary", "Connection refused")

    def test_a_silent_server_is_waited_for_once_and_the_cache_still_serves(self):
        url, _ = self.serve({"executable": self.app.path.read_bytes()})
        environment = client(url, DEBUGINFOD_TIMEOUT="2")
        stats(self.capture, env=environment)
        # A wait for each of these would outlast the limit on a command.
        unknown = [(f"{ABSENT}{i}", f"{i + 1:040x}") for i in range(2 * TIMEOUT)]
        with bound_socket() as silent:
            silent.listen()
            report = stats(capture(*unknown, (ABSENT, self.app.build_id)),
                           env={**environment, "DEBUGINFOD_URLS": url_of(silent)})
        self.assertIn("did not answer in time", warnings(report)["missing-binary"][0])
        self.assertIn("choose", pick(report["rows"], "symbol"))

    def test_without_the_library(self):
        folder = scratch()
        folder.mkdir()
        (folder / "libdebuginfod.so.1").touch()
        url, _ = self.serve({"executable": self.app.path.read_bytes()})
        self.assert_unnamed(client(url, LD_LIBRARY_PATH=str(folder)), "missing-binary",
                            "libdebuginfod.so.1 cannot be loaded")


if __name__ == "__main__":
    isolate()
    main()
