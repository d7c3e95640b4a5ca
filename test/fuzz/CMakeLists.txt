# Unless CFLAGS has -fsanitize=fuzzer-no-link the targets are only compiled, so that every build
# keeps them in step with the libraries.
add_library(fuzz OBJECT fuzz.c)
target_compile_options(fuzz PUBLIC -UNDEBUG)
target_link_libraries(fuzz PUBLIC report)

add_custom_target(fuzzers)
foreach(name spe perf snapshot yaml etm dwarf)
  if(CMAKE_C_FLAGS MATCHES fuzzer)
    add_executable(fuzz-${name} ${name}_fuzzer.c)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz-${name} OBJECT ${name}_fuzzer.c)
  endif()
  target_link_libraries(fuzz-${name} PRIVATE fuzz)
  add_dependencies(fuzzers fuzz-${name})
endforeach()
target_include_directories(fuzz-dwarf PRIVATE ${PROJECT_SOURCE_DIR}/libsample/src)
