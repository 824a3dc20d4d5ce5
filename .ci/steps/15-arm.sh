# The NEON kernels: built with the cross compiler, and checked against the reference under QEMU.
apt_install g++-aarch64-linux-gnu qemu-user
make configure BUILD=build-arm CMAKE_FLAGS="-DMVTTA_WERROR=ON -DMVTTA_CUDA=OFF \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_UNITY_BUILD=ON"
cmake --build build-arm --parallel "$(nproc)" --target test_backends >/dev/null
qemu-aarch64 -L /usr/aarch64-linux-gnu build-arm/tests/test_backends |
  tee build-arm/test.log
grep -q 'from neon' build-arm/test.log
