pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
add_library(sim STATIC ${sources})
target_include_directories(sim PUBLIC include)
target_compile_options(sim PRIVATE ${ARMTRACE_SOURCE_WARNINGS})
target_link_libraries(sim PUBLIC support PRIVATE PkgConfig::ZSTD)
