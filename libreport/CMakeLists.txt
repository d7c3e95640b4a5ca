pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

armtrace_library(report USES sample EXTERNAL PkgConfig::JANSSON m)
target_link_libraries(report PRIVATE ${CMAKE_DL_LIBS})

# Capstone is loaded when it is needed, so only its header and its file's name are used here.
pkg_check_modules(CAPSTONE capstone)
if(CAPSTONE_FOUND)
  string(REGEX MATCH "^[0-9]+" major ${CAPSTONE_VERSION})
  set(library libcapstone.so.${major})
  if(NOT CAPSTONE_LIBDIR IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES AND NOT CMAKE_CROSSCOMPILING)
    set(library ${CAPSTONE_LIBDIR}/${library})
  endif()
  target_include_directories(report SYSTEM PRIVATE ${CAPSTONE_INCLUDE_DIRS})
  target_compile_definitions(report PRIVATE AT_CAPSTONE_LIBRARY="${library}")
else()
  message(WARNING "Without Capstone, `annotate` shows instructions as words")
endif()

include(${PROJECT_SOURCE_DIR}/libsupport/embed.cmake)
file(GLOB page_parts CONFIGURE_DEPENDS src/write/page/*.css src/write/page/*.js)
armtrace_embed(report at_page_files src/write/page/page.html ${page_parts})
