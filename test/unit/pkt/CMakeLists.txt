armtrace_suite(pkt)
