armtrace_suite(record)
