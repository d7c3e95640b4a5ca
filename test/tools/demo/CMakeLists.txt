armtrace_python_test(demo demo_test.py "BUILD_DIR=${PROJECT_BINARY_DIR}")
