# The Python module, and all else that a wheel holds. pyproject.toml turns this on.
option(MVTTA_PYTHON "Build the Python module" OFF)
if(NOT MVTTA_PYTHON)
  return()
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The stable ABI begins with Python 3.12. An earlier Python gets a module for itself alone.
file(GLOB bindings CONFIGURE_DEPENDS python/native/*.cpp)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN mvtta ${bindings})
target_link_libraries(_core PRIVATE mvtta_cli)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
mvtta_use_headers(_core)
set_target_properties(_core PROPERTIES UNITY_BUILD ON)  # nanobind's headers are read only once

set(for_the_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS _core render_demo DESTINATION mvtta ${for_the_wheel})
if(SKBUILD)
  install(TARGETS mvtta DESTINATION ${SKBUILD_SCRIPTS_DIR} ${for_the_wheel})
endif()
if(jpeg_file)  # as for the library, in install.cmake
  install(FILES ${jpeg_file} DESTINATION mvtta/lib RENAME ${jpeg_name} ${for_the_wheel})
  set_target_properties(_core render_demo PROPERTIES INSTALL_RPATH $ORIGIN/lib)
endif()
