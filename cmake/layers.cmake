# mvtta_layer(NAME FOLDER DEPENDENCIES...) defines the static library mvtta_NAME from FOLDER.
#
# A layer's include path holds one link, to its own folder. So an #include against the direction
# of the dependencies does not compile.
function(mvtta_layer name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/src/backends/cuda/[^/]*$")  # cuda.cmake chooses among these
  list(FILTER sources EXCLUDE REGEX "/src/cli/main.cpp$")
  add_library(mvtta_${name} STATIC ${sources})
  target_link_libraries(mvtta_${name} PUBLIC ${ARGN})
  mvtta_expose(mvtta_${name} ${folder} ${name})
  mvtta_use_headers(mvtta_${name})
endfunction()

# Lets TARGET and its users write #include "PREFIX/..." for the files in FOLDER.
function(mvtta_expose target folder prefix)
  set(root ${PROJECT_BINARY_DIR}/layers/${prefix})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${prefix} SYMBOLIC)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${root}>)
endfunction()
