find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_test(NAME demo COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/demo_test.py)
set_tests_properties(demo PROPERTIES ENVIRONMENT "BUILD_DIR=${PROJECT_BINARY_DIR}")
