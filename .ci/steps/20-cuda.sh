# The CUDA back end, as far as a machine without a GPU can check it. See docs/cuda.md.
grep -q '^MVTTA_CUDA:BOOL=ON' build/CMakeCache.txt || { echo "nvcc was not found"; exit 1; }
# Warnings are errors in this build, so ptxas has already refused any register that spills.
grep -q '^MVTTA_WERROR:BOOL=ON' build/CMakeCache.txt

# must_fail TEXT COMMAND...: the command fails, and its output holds the text.
must_fail() {
  local output
  if output=$("${@:2}" 2>&1) || [[ $output != *"$1"* ]]; then
    printf '%s\nexpected %s to fail with "%s"\n' "$output" "$2" "$1"
    return 1
  fi
}

cmake --build build --parallel "$(nproc)" \
  --target test_cuda_asan test_cuda_tsan test_cuda_wrong_index test_cuda_no_barrier
build/tests/test_cuda_tsan -tc='ops*,*overflow*' &  # which launch every kernel
build/tests/test_cuda_asan
wait $!
must_fail "AddressSanitizer: heap-buffer-overflow" build/tests/test_cuda_wrong_index -tc='ops*'
must_fail "ThreadSanitizer: data race" build/tests/test_cuda_no_barrier -tc='ops*'

# The program starts without NVIDIA's libraries, and works without a GPU.
if ldd build/mvtta | grep libcu; then exit 1; fi
export CUDA_VISIBLE_DEVICES=
must_fail "cannot use a GPU: no " build/mvtta selftest --device cuda
build/mvtta bench --seeded --only head --seconds 0 --json | grep '"backend": "cpu'

# Both GPU scripts, with the CPU standing in. Their usual limits would make this a test of speed.
rehearse=(make --old-file=gpu-programs DEVICE=cpu RECORDS=build/rehearsal)
"${rehearse[@]}" gpu-check GPU_FLAGS="--backbones resnet18 --samples 15 --threads 1 --limit 600"
"${rehearse[@]}" gpu-bench BACKBONE=resnet18 GPU_FLAGS="--batches 1 --samples 15 --limit 600"
must_fail "STOPPED at its limit" "${rehearse[@]}" gpu-check GPU_FLAGS="--only jobs --limit 0.01"
