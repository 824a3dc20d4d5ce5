# The tests again under ASan and UBSan. This is also the build that has no CUDA.
make test BUILD=build-asan \
  CMAKE_FLAGS="-DMVTTA_WERROR=ON -DMVTTA_CUDA=OFF -DMVTTA_SANITIZE=address,undefined \
    -DCMAKE_UNITY_BUILD=ON"
