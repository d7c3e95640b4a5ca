# What is installed, and how it is packed.
include(CMakePackageConfigHelpers)
set(built ${CMAKE_CURRENT_BINARY_DIR})

# Installs a link to the file "armtrace" in FOLDER for each command.
function(install_links folder)
  foreach(link ${links})
    install(CODE "file(CREATE_LINK armtrace \"${built}/${link}\" SYMBOLIC)")
    install(FILES ${built}/${link} DESTINATION ${folder})
  endforeach()
endfunction()

install(TARGETS armtrace ${ARMTRACE_LIBRARIES})
install_links(${CMAKE_INSTALL_BINDIR})
foreach(name support sample)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/lib${name}/include/armtrace TYPE INCLUDE)
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/config/ DESTINATION ${CMAKE_INSTALL_DATADIR}/armtrace)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(WARNING "Without CMAKE_CROSSCOMPILING_EMULATOR, there are no man pages or completions")
else()
  add_executable(write-pages main.c man.c completion.c)
  set_target_properties(write-pages PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${built})
  target_link_libraries(write-pages PRIVATE cli)
  set(man_pages armtrace ${links})
  list(TRANSFORM man_pages REPLACE "^.+$" "${built}/\\0.1")
  set(pages ${man_pages} ${built}/armtrace.bash ${built}/_armtrace)
  add_custom_command(OUTPUT ${pages} COMMAND write-pages DEPENDS write-pages
                     COMMENT "Writing the man pages and completions")
  add_custom_target(pages ALL DEPENDS ${pages})

  set(bash_folder ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES ${man_pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${built}/armtrace.bash DESTINATION ${bash_folder} RENAME armtrace)
  install_links(${bash_folder})
  install(FILES ${built}/_armtrace DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
endif()

# The libraries are static, so a program links all that they use.
set(archives ${ARMTRACE_LIBRARIES})
list(REVERSE archives)
list(TRANSFORM archives PREPEND armtrace-)
set(modules "libarchive libdeflate libdw libelf yaml-0.1 inih libzstd")
set(others opencsd_c_api opencsd iberty m ${CMAKE_DL_LIBS})
string(JOIN " -l" link_flags "" ${archives} ${others})

# Both files find the rest by their own place, so an installed tree can move.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(armtrace.pc.in armtrace.pc @ONLY)
configure_file(armtrace-config.cmake.in armtrace-config.cmake @ONLY)
write_basic_package_version_file(armtrace-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${built}/armtrace.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${built}/armtrace-config.cmake ${built}/armtrace-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/armtrace)

set(CPACK_PACKAGE_CONTACT "armtrace maintainers" CACHE STRING "The .deb's Maintainer")
set(CPACK_PACKAGE_DESCRIPTION "armtrace reads Arm SPE and CoreSight traces from perf.data files, Arm
snapshots and raw buffers. It finds the branches that miss, compares runs,
and exports profiles. A C library reads the same samples.")
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# OpenCSD has renumbered an enum between 1.3 and 1.5 under one soname, so a newer one will not do.
file(READ ${OPENCSD_INCLUDE_DIR}/opencsd/ocsd_if_version.h header)
string(REGEX MATCH "OCSD_VER_STRING \"([0-9]+)\\.([0-9]+)" header "${header}")
math(EXPR next_minor "${CMAKE_MATCH_2} + 1")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libopencsd1 (<< ${CMAKE_MATCH_1}.${next_minor})")
# These two are loaded when needed, so dpkg-shlibdeps does not see them.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libdebuginfod1)
if(LLVM_C_INCLUDE_DIR)
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS
         ", libllvm19 | libllvm18 | libllvm17 | libllvm16 | libllvm15 | libllvm14")
endif()
string(JOIN ", " CPACK_DEBIAN_PACKAGE_SUGGESTS linux-perf pkg-config libdw-dev libelf-dev
       libarchive-dev libdeflate-dev libiberty-dev libinih-dev libopencsd-dev libyaml-dev libzstd-dev)

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME armtrace-${PROJECT_VERSION})
string(REGEX REPLACE "[][+*?^$().|\\]" "\\\\\\0" root "${PROJECT_SOURCE_DIR}")
string(REGEX REPLACE "[][+*?^$().|\\]" "\\\\\\0" build "${PROJECT_BINARY_DIR}")
set(CPACK_SOURCE_IGNORE_FILES "^${root}/(\\.git(/|$)|build[^/]*/|perf\\.data)" "^${build}/"
                              "/(__pycache__|\\.mypy_cache)/")
include(CPack)
