# What run.sh adds to the tests of a cross build.
set(ARMTRACE_NATIVE "" CACHE FILEPATH "In a cross build, a native armtrace to compare reports with")
if(NOT ARMTRACE_NATIVE)
  return()
endif()
armtrace_python_suites(cross 1800)
set_property(TEST cross-reports APPEND PROPERTY ENVIRONMENT "ARMTRACE_NATIVE=${ARMTRACE_NATIVE}")

# These tests start the programs of a build folder, so they get one whose programs start qemu.
set(emulated ${CMAKE_CURRENT_BINARY_DIR}/emulated)
string(JOIN "' '" emulator ${CMAKE_CROSSCOMPILING_EMULATOR})
foreach(program bin/armtrace test/bin/armtrace-simulate)
  file(GENERATE OUTPUT ${emulated}/${program}
       CONTENT "#!/bin/sh\nexec '${emulator}' '${PROJECT_BINARY_DIR}/${program}' \"$@\"\n"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endforeach()
armtrace_python_test(cross-demo ../demo/demo_test.py "BUILD_DIR=${emulated}")
armtrace_python_test(cross-simulate ../simulator/simulate_test.py "BUILD_DIR=${emulated}")
