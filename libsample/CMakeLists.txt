pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)
# Only its header is needed, as the library is loaded on demand.
find_path(DEBUGINFOD_INCLUDE_DIR elfutils/debuginfod.h REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)

armtrace_library(sample USES support record etm capture
                 EXTERNAL PkgConfig::ELFUTILS ${IBERTY_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(sample SYSTEM PRIVATE ${DEBUGINFOD_INCLUDE_DIR})
