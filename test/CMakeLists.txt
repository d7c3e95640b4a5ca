pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

# The folder of public captures. Tests that need it skip without it, unless it is required.
set(ARMTRACE_SHARED ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Public captures and generators")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)

# Declares the Check suite of LIBRARY from the C files in the current folder. It links that library
# alone, and may include its private headers.
function(armtrace_suite library)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  get_filename_component(name ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  add_executable(test-${name} ${sources})
  target_include_directories(test-${name} PRIVATE ${PROJECT_SOURCE_DIR}/lib${library}/src)
  target_link_libraries(test-${name} PRIVATE harness ${library} ${ARGN})
  add_test(NAME ${name} COMMAND test-${name})
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt tools/*/CMakeLists.txt unit/*/CMakeLists.txt)
foreach(list ${folders})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
