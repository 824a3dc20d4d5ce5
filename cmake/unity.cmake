# With CMAKE_UNITY_BUILD, a target's sources are compiled as one file, in a fraction of the time. pip
# does that, and so does CI in most of its builds. These files stay apart, since they use a private
# name that a neighbour uses too.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(
  src/models/resnet.cpp src/models/vgg.cpp src/recipes/paper.cpp
  src/cli/bench.cpp src/cli/inspect.cpp src/cli/predict.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
