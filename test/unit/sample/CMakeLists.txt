armtrace_suite(sample)
