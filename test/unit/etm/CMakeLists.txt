armtrace_suite(etm sim)
