pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET GLOBAL libdw libelf)
pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(LIBDEFLATE REQUIRED IMPORTED_TARGET libdeflate)
# Only its header is needed, as the library is loaded on demand.
find_path(DEBUGINFOD_INCLUDE_DIR elfutils/debuginfod.h REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)

armtrace_library(sample USES support record etm capture
                 EXTERNAL PkgConfig::ELFUTILS PkgConfig::LIBARCHIVE PkgConfig::LIBDEFLATE
                          PkgConfig::ZSTD ${IBERTY_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(sample SYSTEM PRIVATE ${DEBUGINFOD_INCLUDE_DIR})

# LLVM is loaded when it is needed, so only its header is used here. That is the same for every
# architecture and release, so a cross build takes the host's.
file(GLOB llvm_includes /usr/lib/llvm-*/include)
find_path(LLVM_C_INCLUDE_DIR llvm-c/Disassembler.h PATHS ${llvm_includes} CMAKE_FIND_ROOT_PATH_BOTH)
if(LLVM_C_INCLUDE_DIR)
  target_include_directories(sample SYSTEM PRIVATE ${LLVM_C_INCLUDE_DIR})
  target_compile_definitions(sample PRIVATE AT_HAS_LLVM_HEADER)
else()
  message(WARNING "Without LLVM's headers, instructions are shown as numbers")
endif()
