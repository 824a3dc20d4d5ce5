# The version's number stays the same over many commits. So that a cache is never stale, it goes by
# a digest of the code whose results it keeps.

# digest_files(VARIABLE TEXT PATTERN...) hashes the text, and the files that match the patterns.
function(digest_files variable digest)
  foreach(pattern IN LISTS ARGN)
    file(GLOB_RECURSE paths CONFIGURE_DEPENDS ${pattern})
    if(NOT paths)
      message(FATAL_ERROR "No file matches ${pattern}. If it has moved, say where in this list.")
    endif()
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
    foreach(path IN LISTS paths)
      file(SHA256 ${path} hash)
      string(SHA256 digest "${digest}${hash}")
    endforeach()
  endforeach()
  set(${variable} ${digest} PARENT_SCOPE)
endfunction()

# The compiler and its flags decide how sums are rounded. Warnings decide nothing.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
get_directory_property(flags COMPILE_OPTIONS)
list(FILTER flags EXCLUDE REGEX "-W")
set(compiler ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} ${CMAKE_SYSTEM_PROCESSOR}
             ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} ${flags})
if(MVTTA_CUDA)
  list(APPEND compiler ${CUDAToolkit_VERSION} ${MVTTA_CUDA_ARCHITECTURES})
endif()

digest_files(feature_digest "${compiler}"
  # From a file to pixels. libjpeg-turbo gives its version at run time.
  src/images/image.* src/images/image_formats.* src/images/jpeg.* src/images/bmp.* src/images/pnm.* src/images/stb.*
  src/images/white_level.* src/images/preprocess.* src/images/image_file.*
  ${MVTTA_stb_stb_image_h}/stb/stb_image.h
  # From pixels to features.
  src/features/embedder.* src/features/network.* src/features/graphs.* src/core/tensor.* src/models/*
  src/graph/* src/runtime/* src/backends/* kernels/* cmake/cpu_kernels.cmake cmake/cuda.cmake
  # The checks of a GPU, whose verdicts go by this digest too.
  src/devices/*
  # Fine-tuning, whose weights the cache also keeps.
  src/recipes/fine_tuning.* src/training/fine_tuner.* src/training/trainer.* src/core/random*)

# The weights enter a cache's key by a hash of their values. That hash is itself remembered.
digest_files(import_digest "" weights_tools/*.cpp weights_tools/*.h src/formats/safetensors.*
             src/formats/stored_tensor.* src/models/*)

set_property(SOURCE src/core/version.cpp PROPERTY COMPILE_DEFINITIONS
             MVTTA_VERSION="${PROJECT_VERSION}" MVTTA_FEATURE_DIGEST="${feature_digest}"
             MVTTA_IMPORT_DIGEST="${import_digest}")
