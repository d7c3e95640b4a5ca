"""Rings cut at random places: the last rows are the true ones, or armtrace cannot tell."""

import unittest
from random import Random

from common import main
from rings import public, simulated

SINKS = ["", "--cpus 3 --threads 2 --quantum 300 --interrupts 100", "--framing raw --ete"]


class RandomCuts(unittest.TestCase):
    def expect_true(self, buffer, count, size, share):
        outcomes = buffer.cut_rings(Random(1), count, size)
        self.assertEqual(outcomes["wrong"], 0)
        self.assertGreaterEqual(outcomes["true"], share * count, outcomes)

    def test_simulated_trace(self):
        for sink in SINKS:
            for timestamps, share in ("", 0.95), ("--timestamps 0", 0.8):
                with self.subTest(sink=sink, timestamps=timestamps):
                    buffer = simulated(f"{sink} {timestamps}")
                    self.expect_true(buffer, 50 if sink else 200, 2048, share)

    def test_a_sink_that_was_not_flushed(self):
        buffers = [(simulated(f"{sink} {timestamps}"), 1024)
                   for sink in SINKS for timestamps in ("", "--timestamps 0")]
        buffers += [(public(snapshot, "cstrace.bin"), 16384)
                    for snapshot in ("bugfix-exact-match", "juno_r1_1", "TC2")]
        for index, (buffer, size) in enumerate(buffers):
            with self.subTest(index):
                self.assertEqual(buffer.cut_unflushed_rings(Random(1), 20, size)["wrong"], 0)

    def test_an_earlier_run_behind_the_trace(self):
        for sink in SINKS:
            with self.subTest(sink):
                self.assertEqual(simulated(sink).cut_splices(Random(1), 40)["wrong"], 0)

    def test_public_trace(self):
        for snapshot in "bugfix-exact-match", "juno_r1_1", "TC2", "Snowball":
            with self.subTest(snapshot):
                self.expect_true(public(snapshot, "cstrace.bin"), 20, 32768, 0.95)


if __name__ == "__main__":
    main()
