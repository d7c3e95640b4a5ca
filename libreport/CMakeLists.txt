pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET libarchive)

armtrace_library(report USES sample EXTERNAL PkgConfig::JANSSON PkgConfig::LIBARCHIVE m)

include(${PROJECT_SOURCE_DIR}/libsupport/embed.cmake)
file(GLOB page_parts CONFIGURE_DEPENDS src/write/page/*.css src/write/page/*.js)
armtrace_embed(report at_page_files src/write/page/page.html ${page_parts})
