set(ARMTRACE_OPENCSD "" CACHE PATH "Where another OpenCSD than the system's is installed")
if(ARMTRACE_OPENCSD)
  set(only_there NO_DEFAULT_PATH PATHS ${ARMTRACE_OPENCSD}
      PATH_SUFFIXES include lib lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE})
endif()
# What was found for another folder must not stay in the cache.
if(NOT "${ARMTRACE_OPENCSD}" STREQUAL "${OPENCSD_SOUGHT_IN}")
  foreach(name OPENCSD_INCLUDE_DIR OPENCSD_C_LIBRARY OPENCSD_LIBRARY)
    unset(${name} CACHE)
  endforeach()
  set(OPENCSD_SOUGHT_IN "${ARMTRACE_OPENCSD}" CACHE INTERNAL "")
endif()

find_path(OPENCSD_INCLUDE_DIR opencsd/c_api/opencsd_c_api.h ${only_there} REQUIRED)
find_library(OPENCSD_C_LIBRARY opencsd_c_api ${only_there} REQUIRED)
find_library(OPENCSD_LIBRARY opencsd ${only_there} REQUIRED)

armtrace_library(etm USES support EXTERNAL ${OPENCSD_C_LIBRARY} ${OPENCSD_LIBRARY} Threads::Threads)
target_include_directories(etm SYSTEM PRIVATE ${OPENCSD_INCLUDE_DIR})

if(ARMTRACE_OPENCSD)
  # Only OpenCSD's C library needs its core, and a RUNPATH would let that come from the system.
  target_link_options(etm INTERFACE LINKER:--disable-new-dtags)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON PARENT_SCOPE)
endif()
