# The limit only stops a hang. It leaves room for the sanitizers on a busy machine.
armtrace_python_suites(cli 900)
