add_library(harness STATIC harness.c)
target_include_directories(harness PUBLIC .)
get_filename_component(shared ${ARMTRACE_SHARED} REALPATH)
target_compile_definitions(harness PRIVATE SHARED_DIR="${shared}")
target_link_libraries(harness PUBLIC support PkgConfig::CHECK)

add_executable(harness-specimen specimen.c)
target_link_libraries(harness-specimen PRIVATE harness)
armtrace_python_test(harness summary_test.py "SPECIMEN=$<TARGET_FILE:harness-specimen>")
