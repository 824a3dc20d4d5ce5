# A test program for each folder, which mirror those of src/. `make test` builds and runs them.
add_custom_target(tests)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC EXCLUDE_FROM_ALL ${support})
target_link_libraries(test_support PUBLIC mvtta_core)
target_include_directories(test_support SYSTEM PUBLIC ${MVTTA_HEADER_FOLDERS})
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
set_source_files_properties(support/files.cpp PROPERTIES COMPILE_DEFINITIONS
                            MVTTA_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
mvtta_expose(test_support tests/support support)

# The long simulations would take minutes under a sanitizer, and shorter tests run the same code.
if(MVTTA_SANITIZE)
  set(test_options --test-suite-exclude=simulation)
endif()

# mvtta_test(FOLDER LIBRARIES...) defines test_FOLDER from the sources in tests/FOLDER.
function(mvtta_test folder)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp)
  add_executable(test_${folder} EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(test_${folder} PRIVATE test_support ${ARGN})
  target_compile_options(test_${folder} PRIVATE -O0)  # quick to build; the work is in the layers
  add_dependencies(tests test_${folder})
  add_test(NAME ${folder} COMMAND test_${folder} ${test_options})
endfunction()

foreach(layer core formats images weights_tools method dataset report)
  mvtta_test(${layer} mvtta_${layer})
endforeach()
foreach(folder graph backends training)  # these need a back end, and its table of cases
  mvtta_test(${folder} mvtta_devices)
endforeach()
foreach(folder features recipes predict jobs golden cli)  # these run a small job from end to end
  mvtta_test(${folder} mvtta_jobs mvtta_checks)
endforeach()
mvtta_test(library mvtta_jobs mvtta::mvtta)

add_dependencies(test_cli mvtta)
set_target_properties(test_cli PROPERTIES UNITY_BUILD OFF)  # see cmake/unity.cmake
set_tests_properties(cli PROPERTIES ENVIRONMENT MVTTA_PROGRAM=$<TARGET_FILE:mvtta>)

include(cuda/tests.cmake)
include(fuzz/tests.cmake)
