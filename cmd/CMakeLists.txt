# All but main() and malloc(), which the writer of the man pages links too.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(main|allocator)\\.c$")
add_library(cli STATIC ${sources})
set_target_properties(cli PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(cli PUBLIC .)
target_compile_definitions(cli PUBLIC ARMTRACE_VERSION="${PROJECT_VERSION}"
                                      ARMTRACE_SUMMARY="${PROJECT_DESCRIPTION}")
target_compile_options(cli PUBLIC ${ARMTRACE_SOURCE_WARNINGS})
target_link_libraries(cli PUBLIC report)

add_executable(armtrace main.c allocator.c)
target_link_libraries(armtrace PRIVATE cli)

# A link for each entry of the table of commands.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS commands.c)
file(STRINGS commands.c links REGEX "^ *\\.name = ")
list(TRANSFORM links REPLACE "^.*\"(.*)\".*$" "armtrace-\\1")
foreach(link ${links})
  add_custom_command(TARGET armtrace POST_BUILD
                     COMMAND ${CMAKE_COMMAND} -E create_symlink armtrace ${link}
                     WORKING_DIRECTORY $<TARGET_FILE_DIR:armtrace>)
endforeach()

add_subdirectory(package)
