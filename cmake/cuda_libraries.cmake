# Finds cuBLASLt and cuDNN, which a toolkit may lack. Each must be made for the toolkit's major
# version, and its headers and its library must lie under the same root. The results are cached in
# MVTTA_CUBLAS_HEADERS, MVTTA_CUBLAS_LIBRARY, MVTTA_CUDNN_HEADERS and MVTTA_CUDNN_LIBRARY.

# The roots to search, in order: the toolkit, the system, and NVIDIA's wheels in the active Python.
function(list_roots variable)
  # In a conda environment, nvcc lies outside the toolkit's own folder, and so does cuDNN.
  get_filename_component(toolkit ${CUDAToolkit_BIN_DIR}/.. ABSOLUTE)
  get_filename_component(environment ${CUDAToolkit_NVCC_EXECUTABLE}/../.. ABSOLUTE)
  file(TO_CMAKE_PATH "$ENV{CMAKE_PREFIX_PATH}" prefixes)
  set(roots ${toolkit} ${environment} ${CMAKE_PREFIX_PATH} ${prefixes} ${CMAKE_SYSTEM_PREFIX_PATH})

  # The wheels for CUDA 12 have a folder each. From CUDA 13 on, all but cuDNN share one.
  execute_process(COMMAND python3 -c "import nvidia; print(*nvidia.__path__, sep=';')"
                  OUTPUT_VARIABLE packages OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  foreach(nvidia IN LISTS packages)
    list(APPEND roots ${nvidia}/cublas ${nvidia}/cu${CUDAToolkit_VERSION_MAJOR} ${nvidia}/cudnn)
  endforeach()
  list(REMOVE_DUPLICATES roots)
  set(${variable} ${roots} PARENT_SCOPE)
endfunction()

# Sets `headers` to the folder under ROOT that holds HEADER, and `library` to the file SONAME there.
function(look_under root header soname)
  find_path(MVTTA_FOUND_HEADERS ${header} PATHS ${root} PATH_SUFFIXES include
            include/${CMAKE_LIBRARY_ARCHITECTURE} NO_DEFAULT_PATH)
  find_library(MVTTA_FOUND_LIBRARY ${soname} PATHS ${root}
               PATH_SUFFIXES lib lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE} NO_DEFAULT_PATH)
  set(headers ${MVTTA_FOUND_HEADERS} PARENT_SCOPE)
  set(library ${MVTTA_FOUND_LIBRARY} PARENT_SCOPE)
  unset(MVTTA_FOUND_HEADERS CACHE)
  unset(MVTTA_FOUND_LIBRARY CACHE)
endfunction()

# Headers are enough to build with. If no library lies beside them, the program loads it by name.
function(find_cublas)
  set(soname libcublasLt.so.${CUDAToolkit_VERSION_MAJOR})
  list_roots(roots)
  foreach(root IN LISTS roots)
    look_under(${root} cublasLt.h ${soname})
    if(NOT headers)
      continue()
    endif()
    file(STRINGS ${headers}/cublas_api.h same_version
         REGEX "^#define CUBLAS_VER_MAJOR ${CUDAToolkit_VERSION_MAJOR}$")
    if(NOT same_version)
      message(NOTICE "Passing over cuBLAS in ${root}: it is not for ${cuda_name}")
      continue()
    endif()
    if(NOT library)
      set(library ${soname})
    endif()
    set(MVTTA_CUBLAS_HEADERS ${headers} CACHE PATH "The folder of cublasLt.h" FORCE)
    set(MVTTA_CUBLAS_LIBRARY ${library} CACHE STRING "The cuBLASLt to load" FORCE)
    return()
  endforeach()
endfunction()

# cuDNN's headers and file names are the same for every CUDA, so the library itself is asked.
# Sets VARIABLE to its answer, such as "CUDA 13", or to nothing if it does not load.
function(ask_cudnn_for_its_cuda variable library)
  file(CONFIGURE OUTPUT ask_cudnn.cpp CONTENT [[
    #include <dlfcn.h>
    #include <cstdio>
    int main(int, char** arguments) {
      void* cudnn = dlopen(arguments[1], RTLD_LAZY);
      void* version = cudnn ? dlsym(cudnn, "cudnnGetCudartVersion") : nullptr;
      if (version) std::printf("CUDA %zu", reinterpret_cast<std::size_t (*)()>(version)() / 1000);
    }]])
  try_run(MVTTA_ASK_CUDNN_RAN MVTTA_ASK_CUDNN_BUILT ${PROJECT_BINARY_DIR}/ask_cudnn
          ${PROJECT_BINARY_DIR}/ask_cudnn.cpp LINK_LIBRARIES ${CMAKE_DL_LIBS}
          RUN_OUTPUT_VARIABLE output ARGS ${library})
  string(REGEX MATCH "CUDA [0-9]+$" answer "${output}")
  set(${variable} "${answer}" PARENT_SCOPE)
endfunction()

function(find_cudnn)
  list_roots(roots)
  foreach(root ${CUDNN_ROOT} $ENV{CUDNN_ROOT} ${roots})
    look_under(${root} cudnn_graph.h libcudnn.so.9)
    if(NOT headers OR NOT library)
      continue()
    endif()
    ask_cudnn_for_its_cuda(its_cuda ${library})
    if(NOT its_cuda)
      message(NOTICE "Passing over cuDNN in ${root}: it does not load")
    elseif(NOT its_cuda STREQUAL cuda_name)
      message(NOTICE "Passing over cuDNN in ${root}: it is for ${its_cuda}, not ${cuda_name}")
    else()
      set(MVTTA_CUDNN_HEADERS ${headers} CACHE PATH "The folder of cudnn.h" FORCE)
      set(MVTTA_CUDNN_LIBRARY ${library} CACHE STRING "The cuDNN to load" FORCE)
      return()
    endif()
  endforeach()
endfunction()

# The folder of a library's headers may also hold those of another CUDA runtime, as a wheel's does.
# So it stays off the include path, and the headers whose names begin with PREFIX are copied.
function(copy_headers folder prefix)
  file(GLOB headers ${folder}/${prefix}*.h)
  foreach(header IN LISTS headers)
    configure_file(${header} ${copied_headers} COPYONLY)
  endforeach()
endfunction()

# What the rest of the build needs: the include folders, and the definitions that name the libraries.
set(cuda_name "CUDA ${CUDAToolkit_VERSION_MAJOR}")
set(copied_headers ${PROJECT_BINARY_DIR}/nvidia)
file(MAKE_DIRECTORY ${copied_headers})
set(cuda_headers ${copied_headers} ${CUDAToolkit_INCLUDE_DIRS})
set(cuda_libraries)
set(has_cudnn OFF)

if(NOT EXISTS "${MVTTA_CUBLAS_HEADERS}/cublasLt.h")
  find_cublas()
endif()
if(NOT EXISTS "${MVTTA_CUBLAS_HEADERS}/cublasLt.h")
  message(NOTICE "Building without cuBLASLt, and so without cuDNN, which needs it: products and "
                 "convolutions on a GPU take the slower hand-written kernel. To use them, install "
                 "them for ${cuda_name}, in the toolkit or as wheels in the active Python.")
  return()
endif()
copy_headers(${MVTTA_CUBLAS_HEADERS} cublas)
list(APPEND cuda_libraries MVTTA_CUBLAS_LIBRARY="${MVTTA_CUBLAS_LIBRARY}")

if(MVTTA_CUDNN AND NOT (MVTTA_CUDNN_LIBRARY AND EXISTS "${MVTTA_CUDNN_HEADERS}/cudnn_graph.h"))
  find_cudnn()
endif()
if(NOT (MVTTA_CUDNN AND MVTTA_CUDNN_LIBRARY AND EXISTS "${MVTTA_CUDNN_HEADERS}/cudnn_graph.h"))
  message(NOTICE "Building without cuDNN 9: 16-bit convolutions on a GPU take a slower way")
  return()
endif()
copy_headers(${MVTTA_CUDNN_HEADERS} cudnn)
list(APPEND cuda_libraries MVTTA_CUDNN_LIBRARY="${MVTTA_CUDNN_LIBRARY}")
set(has_cudnn ON)
