# backend_test.cpp runs twice: as test_gpu on a real GPU, if there is one, and as test_cuda on the
# emulator. The emulator's objects define the kernels and CUDA's functions, so the linker leaves the
# real ones in their archives.
add_custom_target(gpu_programs DEPENDS mvtta)  # what `make gpu-check` needs
if(NOT MVTTA_CUDA)
  return()
endif()
set(here ${CMAKE_CURRENT_LIST_DIR})

function(cuda_objects name)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name} PRIVATE test_support mvtta_devices)
  target_include_directories(${name} PRIVATE ${here})
  target_include_directories(${name} SYSTEM PRIVATE ${cuda_headers})
endfunction()

function(cuda_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name} PRIVATE test_support mvtta_devices)
  set_target_properties(${name} PROPERTIES ENABLE_EXPORTS ON)
endfunction()

cuda_objects(cuda_backend_test ${here}/backend_test.cpp)
target_compile_options(cuda_backend_test PRIVATE -O0)
cuda_program(test_gpu $<TARGET_OBJECTS:cuda_backend_test>)
add_dependencies(tests test_gpu)
add_dependencies(gpu_programs test_gpu)
add_test(NAME gpu COMMAND test_gpu)
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)

# The stand-ins are built against the libraries' headers. A build that has cuDNN has cuBLASLt too.
if(NOT has_cudnn)
  return()
endif()

# The product's own sources, with kernels as C++. An empty path to a library is the program itself.
function(emulated name sanitizers)
  set(kernels ${ARGN})
  list(FILTER kernels INCLUDE REGEX "\\.cu$")
  set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS
                              "-include;${here}/emulator/device.h;-Wno-unknown-pragmas;-Wno-psabi")
  cuda_objects(${name} ${ARGN})
  target_compile_definitions(${name} PRIVATE MVTTA_CUBLAS_LIBRARY="" MVTTA_CUDNN_LIBRARY="")
  if(sanitizers)
    target_compile_options(${name} PRIVATE -fsanitize=${sanitizers} -fno-sanitize-recover=all -O1
                                           -g1)
  endif()
endfunction()

function(emulated_test name sanitizers)
  cuda_program(${name} ${ARGN} $<TARGET_OBJECTS:cuda_emulator> $<TARGET_OBJECTS:cuda_backend_test>
               $<TARGET_OBJECTS:cuda_machine_test>)
  if(sanitizers)
    target_link_options(${name} PRIVATE -fsanitize=${sanitizers})
  endif()
endfunction()

file(GLOB emulator CONFIGURE_DEPENDS ${here}/emulator/*.cpp)
cuda_objects(cuda_emulator ${emulator})
set_source_files_properties(${here}/emulator/threads.cpp PROPERTIES COMPILE_OPTIONS
                            "-fno-sanitize=all;-fcf-protection=none")
cuda_objects(cuda_machine_test ${here}/machine_test.cpp ${here}/checked_gpu_test.cpp
             ${here}/cudnn_parts_test.cpp)
file(CONFIGURE OUTPUT cudnn_stand_in.cpp
     CONTENT [[extern "C" unsigned long cudnnGetCudartVersion() { return 12090; }]])
add_library(cudnn_stand_in MODULE EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/cudnn_stand_in.cpp)
add_dependencies(cuda_machine_test cudnn_stand_in)
target_compile_definitions(cuda_machine_test PRIVATE
                           MVTTA_CUDNN_STAND_IN="$<TARGET_FILE:cudnn_stand_in>")
target_compile_options(cuda_machine_test PRIVATE -O0)

set(library_calls ${cuda_sources})
list(FILTER library_calls INCLUDE REGEX "/(cublas|cudnn)\\.cpp$")
emulated(cuda_plain "" ${cuda_kernels} ${library_calls})
emulated_test(test_cuda "" $<TARGET_OBJECTS:cuda_plain>)
add_dependencies(tests test_cuda)
add_test(NAME cuda COMMAND test_cuda)

# The rest is for .ci/steps. Only the code under test is instrumented, so the reference stays quick.
emulated(cuda_asan address,undefined ${cuda_kernels} ${cuda_sources})
emulated_test(test_cuda_asan address,undefined $<TARGET_OBJECTS:cuda_asan>)
emulated(cuda_tsan thread ${cuda_kernels} ${library_calls})
emulated_test(test_cuda_tsan thread $<TARGET_OBJECTS:cuda_tsan>)

# test_cuda_NAME has a fault in movement.cu, where `right` becomes `wrong`. It must fail.
function(plant_fault name sanitizers others right wrong)
  set(source ${PROJECT_SOURCE_DIR}/kernels/cuda/movement.cu)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  string(REPLACE "${right}" "${wrong}" text "${text}")
  file(CONFIGURE OUTPUT ${name}.cu CONTENT "${text}" @ONLY)
  emulated(cuda_${name} ${sanitizers} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu)
  emulated_test(test_cuda_${name} ${sanitizers} $<TARGET_OBJECTS:cuda_${name}>
                "$<FILTER:$<TARGET_OBJECTS:${others}>,EXCLUDE,movement>")
endfunction()
plant_fault(wrong_index address,undefined cuda_asan "left + lane >= columns" "left + lane > columns")
plant_fault(no_barrier thread cuda_tsan "__syncthreads()" "")
