# What users rely on: the recorded interface, the docs and the packages.
add_executable(settings_page ${PROJECT_SOURCE_DIR}/tools/docs/settings_page.c)
target_link_libraries(settings_page PRIVATE lighter_core)
add_custom_target(settings-doc COMMAND settings_page > ${PROJECT_SOURCE_DIR}/docs/settings.md)

add_python_test(interface PLAIN)
add_python_test(docs PLAIN)
add_python_test(install APART)
