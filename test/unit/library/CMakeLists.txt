add_executable(read-fields fields.c)
target_link_libraries(read-fields PRIVATE sample)
armtrace_python_suites(library 300)
