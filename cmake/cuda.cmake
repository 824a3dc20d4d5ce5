# Adds the CUDA back end to mvtta_backends.
#
# nvcc runs as a plain command and not as a CMake language, and the CUDA runtime is linked
# statically. cuBLAS and cuDNN are loaded only when a GPU is used. So neither a program that links
# mvtta nor a machine that runs it needs the toolkit.
if(NOT CMAKE_CROSSCOMPILING AND (NOT DEFINED MVTTA_CUDA OR MVTTA_CUDA))
  find_package(CUDAToolkit 12 QUIET)
endif()
if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
  set(has_toolkit ON)
else()
  set(has_toolkit OFF)
endif()
option(MVTTA_CUDA "Build the CUDA back end" ${has_toolkit})
if(NOT MVTTA_CUDA)
  target_sources(mvtta_backends PRIVATE src/backends/cuda/absent.cpp)
  return()
elseif(NOT has_toolkit)
  message(FATAL_ERROR "MVTTA_CUDA needs CUDA 12 or later. Put nvcc on PATH, or set CUDAToolkit_ROOT.")
endif()
option(MVTTA_CUDNN "Use cuDNN if it is found" ON)
include(${CMAKE_CURRENT_LIST_DIR}/cuda_libraries.cmake)

set(architectures 75 80 90)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND architectures 120)
endif()
set(MVTTA_CUDA_ARCHITECTURES ${architectures} CACHE STRING "GPUs to compile for")

# ptxas warns of any register that spills, or array that leaves the registers.
set(nvcc_flags -std=c++20 -O3 --threads 0 -Xcompiler=-fPIC
               -Xptxas=--warn-on-spills,--warn-on-local-memory-usage)
if(MVTTA_WERROR)
  list(APPEND nvcc_flags -Werror=all-warnings)
endif()
# Machine code serves only its own major version: that of sm_80 runs on sm_86 and sm_89. The driver
# compiles PTX for any later card. Each architecture keeps its PTX, so that sm_100 can take sm_90's.
foreach(number ${MVTTA_CUDA_ARCHITECTURES})
  list(APPEND nvcc_flags -gencode=arch=compute_${number},code=sm_${number}
                         -gencode=arch=compute_${number},code=compute_${number})
endforeach()
foreach(layer core graph kernels)
  list(APPEND nvcc_flags -I${PROJECT_BINARY_DIR}/layers/${layer})
endforeach()

file(GLOB cuda_kernels CONFIGURE_DEPENDS kernels/cuda/*.cu)
foreach(kernel ${cuda_kernels})
  get_filename_component(name ${kernel} NAME)
  set(object ${PROJECT_BINARY_DIR}/${name}.o)
  add_custom_command(OUTPUT ${object} DEPENDS ${kernel} DEPFILE ${object}.d
                     COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} ${nvcc_flags} -MD -MF ${object}.d
                             -c ${kernel} -o ${object}
                     COMMENT "Building CUDA object ${name}.o" VERBATIM)
  target_sources(mvtta_backends PRIVATE ${object})
endforeach()

file(GLOB cuda_sources CONFIGURE_DEPENDS src/backends/cuda/*.cpp)
list(FILTER cuda_sources EXCLUDE REGEX "absent.cpp$")
target_sources(mvtta_backends PRIVATE ${cuda_sources})
set_source_files_properties(${cuda_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # see unity.cmake
set_source_files_properties(src/backends/cuda/cublas.cpp src/backends/cuda/cudnn.cpp PROPERTIES
                            COMPILE_DEFINITIONS "${cuda_libraries}")
target_include_directories(mvtta_backends SYSTEM PRIVATE ${cuda_headers})
mvtta_expose(mvtta_backends kernels kernels)
target_link_libraries(mvtta_backends PRIVATE ${CUDA_cudart_static_LIBRARY} ${CMAKE_DL_LIBS} rt)
