pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(armtrace-compile ${sources})
target_compile_options(armtrace-compile PRIVATE ${ARMTRACE_SOURCE_WARNINGS})
target_link_libraries(armtrace-compile PRIVATE sim record PkgConfig::ZSTD)
