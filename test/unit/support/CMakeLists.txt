armtrace_suite(support)
