# A .deb and a tarball of the installed tree. `parts` are the targets beside the command.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME lighter-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Lighter project" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "OpenMP offload runtime with a mapping checker and a profiler")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"Lighter takes the place of LLVM's libomptarget under unchanged programs from
clang and flang. Only programs that are started through the lighter command,
or linked to Lighter, use it.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

# Debian's own `lighter` corrects DNA reads. It has a /usr/bin/lighter too, and under one name apt
# would take it for an upgrade.
set(CPACK_DEBIAN_PACKAGE_NAME lighter-offload)
set(CPACK_DEBIAN_PACKAGE_CONFLICTS lighter)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
else()
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE amd64)
endif()
# Either gives reports their source lines.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "binutils | llvm")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clang, libllvm22 | libllvm19 | libllvm16, openmpi-bin | mpich")

# An MPI's module is only loaded in a job of that MPI, so what it needs is no dependency.
set(essential lighter ${parts})
list(REMOVE_ITEM essential lighter-mpi-openmpi lighter-mpi-mpich)
list(TRANSFORM essential REPLACE ".+" "$<TARGET_FILE:\\0>")
file(GENERATE OUTPUT ${generated}/essential-files CONTENT "${essential}")
set(CPACK_LIGHTER_ESSENTIAL_FILES ${generated}/essential-files)
set(CPACK_LIGHTER_READELF ${CMAKE_READELF})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/DebianDepends.cmake)

include(CPack)
