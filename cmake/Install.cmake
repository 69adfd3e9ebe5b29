# The installed tree holds no absolute path, so it can be moved. Its layout is fixed, because the
# command looks for ../lib/lighter; no loader searches that folder, so LLVM's runtime stays in use.
set(packaging ${PROJECT_SOURCE_DIR}/packaging)
set(generated ${PROJECT_BINARY_DIR}/packaging)

get_target_property(parts lighter MANUALLY_ADDED_DEPENDENCIES)
install(TARGETS lighter DESTINATION bin)
install(TARGETS ${parts} DESTINATION lib/lighter)
foreach(version ${LIGHTER_OTHER_SONAMES})
  install(FILES ${LIGHTER_LIBRARY_DIR}/libomptarget.so.${version} DESTINATION lib/lighter)
endforeach()

# They keep their places, so that the links between them hold.
file(GLOB documents CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} docs/*.* docs/*/*.md
  examples/*.c examples/*/*.c examples/*/CMakeLists.txt)
foreach(document README.md CHANGELOG.md LICENSE ${documents})
  get_filename_component(folder share/doc/lighter/${document} DIRECTORY)
  install(FILES ${document} DESTINATION ${folder})
endforeach()
install(FILES ${packaging}/NOTICE DESTINATION share/doc/lighter)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(${generated}/LighterConfigVersion.cmake COMPATIBILITY SameMinorVersion)
configure_file(${packaging}/LighterConfig.cmake.in ${generated}/LighterConfig.cmake @ONLY)
install(FILES ${generated}/LighterConfig.cmake ${generated}/LighterConfigVersion.cmake
  ${packaging}/bitcode.sh DESTINATION lib/cmake/Lighter)

configure_file(${packaging}/lighter.pc.in ${generated}/lighter.pc @ONLY)
install(FILES ${generated}/lighter.pc DESTINATION lib/pkgconfig)

include(${CMAKE_CURRENT_LIST_DIR}/ManualSettings.cmake)
describe_settings(manual_settings)
configure_file(${packaging}/lighter.1.in ${generated}/lighter.1 @ONLY)
install(FILES ${generated}/lighter.1 DESTINATION share/man/man1)

install(FILES ${packaging}/completion.bash DESTINATION share/bash-completion/completions RENAME lighter)
install(FILES ${packaging}/modulefile.tcl DESTINATION share/modulefiles/lighter RENAME ${PROJECT_VERSION})

include(${CMAKE_CURRENT_LIST_DIR}/Package.cmake)
