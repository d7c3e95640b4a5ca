# Comparisons with heavy peers; `ctest -LE full` leaves them out.
armtrace_python_suites(full 1800)
