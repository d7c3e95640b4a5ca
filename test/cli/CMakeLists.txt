armtrace_python_suites(cli 300)
