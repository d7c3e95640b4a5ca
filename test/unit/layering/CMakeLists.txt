armtrace_python_test(layering layering_test.py "SOURCE_DIR=${PROJECT_SOURCE_DIR}"
                     "BUILD_DIR=${PROJECT_BINARY_DIR}" "NM=${CMAKE_NM}")
