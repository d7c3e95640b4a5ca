file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(armtrace-simulate ${sources})
target_compile_options(armtrace-simulate PRIVATE ${ARMTRACE_SOURCE_WARNINGS})
target_link_libraries(armtrace-simulate PRIVATE sim record)

armtrace_python_test(simulate simulate_test.py "BUILD_DIR=${PROJECT_BINARY_DIR}")
