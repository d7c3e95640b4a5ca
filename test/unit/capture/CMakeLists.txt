armtrace_suite(capture sim PkgConfig::ZSTD)
target_compile_definitions(test-capture PRIVATE CONFIG_DIR="${PROJECT_SOURCE_DIR}/config")
