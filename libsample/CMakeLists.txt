pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET libarchive)
# Only its header is needed, as the library is loaded on demand.
find_path(DEBUGINFOD_INCLUDE_DIR elfutils/debuginfod.h REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)

armtrace_library(sample USES support record etm capture
                 EXTERNAL PkgConfig::ELFUTILS PkgConfig::LIBARCHIVE ${IBERTY_LIBRARY}
                          Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(sample SYSTEM PRIVATE ${DEBUGINFOD_INCLUDE_DIR})

# Capstone is loaded when it is needed, so only its header and its file's name are used here.
pkg_check_modules(CAPSTONE capstone)
if(CAPSTONE_FOUND)
  string(REGEX MATCH "^[0-9]+" major ${CAPSTONE_VERSION})
  set(library libcapstone.so.${major})
  if(NOT CAPSTONE_LIBDIR IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES AND NOT CMAKE_CROSSCOMPILING)
    set(library ${CAPSTONE_LIBDIR}/${library})
  endif()
  target_include_directories(sample SYSTEM PRIVATE ${CAPSTONE_INCLUDE_DIRS})
  target_compile_definitions(sample PRIVATE AT_CAPSTONE_LIBRARY="${library}")
else()
  message(WARNING "Without Capstone, `annotate` shows instructions as words")
endif()
