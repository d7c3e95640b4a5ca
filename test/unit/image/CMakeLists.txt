find_program(AARCH64_GCC aarch64-linux-gnu-gcc)
find_program(AARCH64_OBJCOPY aarch64-linux-gnu-objcopy)
if(NOT AARCH64_GCC OR NOT AARCH64_OBJCOPY)
  add_test(NAME image COMMAND sh -c "echo 'skipped image: aarch64-linux-gnu-gcc is missing' &&
                                     echo '0 passed, 0 failed, 1 skipped' && exit ${SKIPPED}")
  set_tests_properties(image PROPERTIES SKIP_RETURN_CODE ${SKIPPED})
  return()
endif()
find_program(CLANG clang)
find_program(LLD ld.lld)
find_program(XZ xz)

set(built ${CMAKE_CURRENT_BINARY_DIR})
set(fixtures)

# Builds the file NAME by running a command in the folder of the sources.
function(fixture name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "FROM")
  list(TRANSFORM ARG_FROM PREPEND ${built}/)
  add_custom_command(OUTPUT ${built}/${name} COMMAND ${ARG_UNPARSED_ARGUMENTS}
                     DEPENDS ${ARG_FROM} fixtures/program.c fixtures/library.c fixtures/module.c
                     WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(fixtures ${fixtures} ${built}/${name} PARENT_SCOPE)
endfunction()

set(flags -g -O1 -nostdlib -fno-stack-protector)
set(gcc ${AARCH64_GCC} ${flags})
set(id -Wl,--build-id=0xab0102030405060708090a0b0c0d0e0f10111213)
set(program fixtures/program.c ${built}/library.so)

fixture(library.so ${gcc} -shared -fPIC -Wl,--build-id fixtures/library.c -o ${built}/library.so)
fixture(pie ${gcc} ${id} -pie -fPIE ${program} -o ${built}/pie FROM library.so)
fixture(fixed ${gcc} -Wl,--build-id=none -no-pie -fno-PIE -gdwarf-4 -gz ${program}
        -o ${built}/fixed FROM library.so)
fixture(guarded ${gcc} -no-pie -fno-PIE -mbranch-protection=standard -Wl,-z,force-bti,-z,pac-plt
        ${program} -o ${built}/guarded FROM library.so)
fixture(vmlinux ${gcc} ${id} -static -Wl,-Ttext=0xffff800008000000 fixtures/program.c
        fixtures/library.c -o ${built}/vmlinux)
fixture(my-module.ko ${gcc} -c -gz fixtures/module.c -o ${built}/my-module.ko)
foreach(name pie fixed library.so)
  fixture(${name}.debug ${AARCH64_OBJCOPY} --only-keep-debug ${built}/${name}
          ${built}/${name}.debug FROM ${name})
  fixture(${name}.stripped ${AARCH64_OBJCOPY} --strip-all --add-gnu-debuglink=${built}/${name}.debug
          ${built}/${name} ${built}/${name}.stripped FROM ${name}.debug)
endforeach()

set(library -shared -fPIC fixtures/program.c)
fixture(dwarf-2 ${gcc} -gdwarf-2 ${library} -o ${built}/dwarf-2)
fixture(dwarf-64 ${gcc} -gdwarf64 -O2 ${library} -o ${built}/dwarf-64)
fixture(lto ${gcc} -flto -O2 ${library} -o ${built}/lto)
fixture(big-endian ${gcc} -mbig-endian -gz ${library} -o ${built}/big-endian)

armtrace_suite(sample PkgConfig::ELFUTILS)
set(compressions zlib zlib-gnu)
execute_process(COMMAND ${AARCH64_OBJCOPY} --help OUTPUT_VARIABLE objcopy_help)
if(objcopy_help MATCHES zstd)
  list(APPEND compressions zstd)
  target_compile_definitions(test-image PRIVATE HAVE_ZSTD)
endif()
foreach(kind ${compressions})
  fixture(pie.${kind} ${AARCH64_OBJCOPY} --compress-debug-sections=${kind} ${built}/pie
          ${built}/pie.${kind} FROM pie)
endforeach()
if(CLANG AND LLD)
  set(clang ${CLANG} ${flags} -fuse-ld=lld -shared -fPIC fixtures/program.c)
  fixture(lld ${clang} --target=aarch64-linux-gnu -o ${built}/lld)
  fixture(clang-4 ${clang} --target=aarch64-linux-gnu -gdwarf-4 -ffunction-sections
          -o ${built}/clang-4)
  fixture(clang-sections ${clang} --target=aarch64-linux-gnu -gdwarf-5 -ffunction-sections -O2
          -o ${built}/clang-sections)
  fixture(thumb ${clang} --target=armv7a-linux-gnueabi -mthumb -o ${built}/thumb)
  target_compile_definitions(test-image PRIVATE HAVE_LLD)
endif()
if(XZ)
  fixture(my-module.ko.xz ${XZ} --keep --force ${built}/my-module.ko FROM my-module.ko)
  target_compile_definitions(test-image PRIVATE HAVE_XZ)
endif()

add_custom_target(image-fixtures DEPENDS ${fixtures})
add_dependencies(test-image image-fixtures)
target_compile_definitions(test-image PRIVATE FIXTURES="${built}/")
