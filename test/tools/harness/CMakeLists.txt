add_library(harness STATIC harness.c)
target_include_directories(harness PUBLIC .)
target_compile_definitions(harness PRIVATE SHARED_DIR="${ARMTRACE_SHARED}")
target_link_libraries(harness PUBLIC support PkgConfig::CHECK)
