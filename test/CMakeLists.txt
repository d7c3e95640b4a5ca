pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

# The folder of public captures. Tests that need it skip without it, unless it is required.
set(ARMTRACE_SHARED ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Public captures and generators")
# A suite exits with this status when it skipped all of its tests.
set(SKIPPED 77)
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
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE ${SKIPPED})
endfunction()

# Declares the suite NAME from a Python file. Further arguments add to its environment.
function(armtrace_python_test name file)
  string(JOIN " " emulator ${CMAKE_CROSSCOMPILING_EMULATOR})
  set(environment
      "ARMTRACE=${PROJECT_BINARY_DIR}/bin/armtrace"
      "ARMTRACE_COMPILE=$<TARGET_FILE:armtrace-compile>"
      "ARMTRACE_EMULATOR=${emulator}"
      "ARMTRACE_SHARED=${ARMTRACE_SHARED}"
      "PYTHONPATH=${PROJECT_SOURCE_DIR}/test/cli"
      "PYTHONDONTWRITEBYTECODE=1"
      ${ARGN})
  get_filename_component(file ${file} ABSOLUTE)
  add_test(NAME ${name} COMMAND ${Python3_EXECUTABLE} ${file} -v)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE ${SKIPPED} ENVIRONMENT "${environment}")
endfunction()

# Declares the suite LABEL-NAME for each NAME_test.py in the current folder.
function(armtrace_python_suites label timeout)
  file(GLOB files CONFIGURE_DEPENDS *_test.py)
  foreach(file ${files})
    string(REGEX REPLACE "^.*/(.*)_test\\.py$" "${label}-\\1" name ${file})
    armtrace_python_test(${name} ${file})
    set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT ${timeout})
  endforeach()
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt tools/*/CMakeLists.txt unit/*/CMakeLists.txt)
foreach(list ${folders})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
