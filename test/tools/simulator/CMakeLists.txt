find_package(Python3 REQUIRED COMPONENTS Interpreter)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(armtrace-simulate ${sources})
target_compile_options(armtrace-simulate PRIVATE ${ARMTRACE_SOURCE_WARNINGS})
target_link_libraries(armtrace-simulate PRIVATE sim record)

add_test(NAME simulate COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/simulate_test.py)
set_tests_properties(simulate PROPERTIES ENVIRONMENT "BUILD_DIR=${PROJECT_BINARY_DIR}")
