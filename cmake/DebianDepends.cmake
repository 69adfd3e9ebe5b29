# CPack runs this to find the .deb's Depends. Its own way, dpkg-shlibdeps, would add both MPIs and a
# call of ldconfig, and in a cross build it names the cross compiler's packages.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

file(READ "${CPACK_LIGHTER_ESSENTIAL_FILES}" files)
execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C "${CPACK_LIGHTER_READELF}" --dynamic --version-info ${files}
  OUTPUT_VARIABLE listing RESULT_VARIABLE failed)
string(REGEX MATCHALL "Name: GLIBC_[0-9.]+" versions "${listing}")
if(failed OR NOT versions)
  message(FATAL_ERROR "readelf cannot tell which glibc Lighter needs")
endif()
list(SORT versions COMPARE NATURAL)
list(POP_BACK versions newest)
string(REPLACE "Name: GLIBC_" "" newest "${newest}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${newest})")

string(REGEX MATCHALL "Shared library: \\[[^]]+\\]" libraries "${listing}")
list(REMOVE_DUPLICATES libraries)
foreach(library ${libraries})
  if(library MATCHES "\\[libgcc_s\\.")
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libgcc-s1")
  elseif(library MATCHES "\\[(libdw|libelf)\\.")
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", ${CMAKE_MATCH_1}1")
  elseif(NOT library MATCHES "\\[(lib(c|m|dl|rt|pthread|omptarget)\\.|ld-linux|lighter-)")
    message(FATAL_ERROR "No Debian package is known for this need of Lighter's. ${library}")
  endif()
endforeach()
