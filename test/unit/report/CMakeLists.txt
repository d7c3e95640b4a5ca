armtrace_suite(report m)
