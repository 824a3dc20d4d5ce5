# The public library, and what `cmake --install` and `cpack` deliver.

# The layers are linked in and hidden, so users need only include/mvtta and this one file.
add_library(mvtta_library SHARED src/library/classifier.cpp)
add_library(mvtta::mvtta ALIAS mvtta_library)
target_link_libraries(mvtta_library PRIVATE mvtta_jobs)
mvtta_use_headers(mvtta_library)
target_link_options(mvtta_library PRIVATE LINKER:--exclude-libs,ALL)
target_compile_features(mvtta_library PUBLIC cxx_std_20)
target_include_directories(mvtta_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(mvtta_library PROPERTIES OUTPUT_NAME mvtta EXPORT_NAME mvtta
                      VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# A project that fetches this one wants the library, and has install rules of its own.
if(NOT top_level)
  set_target_properties(mvtta mvtta_cli mvtta_checks PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

# Built here too, so that the compiler and the linter check it.
add_executable(classify examples/classify.cpp)
target_link_libraries(classify PRIVATE mvtta::mvtta)

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/mvtta)
write_basic_package_version_file(mvtta-config-version.cmake COMPATIBILITY SameMinorVersion)

# A shared libjpeg-turbo travels along in a private folder, so that it need not be installed.
if(MVTTA_JPEG MATCHES "[.]so$")
  file(REAL_PATH ${MVTTA_JPEG} jpeg_file)
  string(REGEX MATCH "libjpeg[.]so[.][0-9]+" jpeg_name ${jpeg_file})
  install(FILES ${jpeg_file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/mvtta RENAME ${jpeg_name})
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(mvtta PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib}/mvtta)
  set_target_properties(mvtta_library PROPERTIES INSTALL_RPATH $ORIGIN/mvtta)
endif()

install(TARGETS mvtta)
install(TARGETS mvtta_library EXPORT mvtta INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/mvtta TYPE INCLUDE)
install(EXPORT mvtta NAMESPACE mvtta:: FILE mvtta-config.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/mvtta-config-version.cmake DESTINATION ${package_folder})
file(GLOB manuals CONFIGURE_DEPENDS *.md)
install(FILES ${manuals} LICENSE CITATION.cff TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

set(CPACK_GENERATOR TGZ)
if(EXISTS /etc/debian_version)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_VENDOR "The mvtta authors")
set(CPACK_PACKAGE_CONTACT "The mvtta authors")
set(CPACK_PACKAGE_DESCRIPTION "Classifies an image and, when unsure, asks for the view that helps most.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "curl, ca-certificates")  # to download checkpoints
include(CPack)
