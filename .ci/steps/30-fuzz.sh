# A short, seeded run of libFuzzer on each parser, under ASan and UBSan. FUZZ_RUNS makes it longer.
apt_install clang libclang-rt-dev
cmake -S . -B build-fuzz --log-level=NOTICE -DCMAKE_CXX_COMPILER=clang++ -DMVTTA_CUDA=OFF \
  -DMVTTA_SANITIZE=address,undefined,fuzzer-no-link -DCMAKE_UNITY_BUILD=ON
cmake --build build-fuzz --parallel "$(nproc)" --target fuzz_parsers >/dev/null

# fuzz PARSER SEED_FILE...
fuzz() {
  local corpus=build-fuzz/corpus-$1
  rm -rf "$corpus" && mkdir "$corpus" && cp "${@:2}" "$corpus"
  MVTTA_FUZZ=$1 build-fuzz/tests/fuzz_parsers "$corpus" -seed=1 -runs="${FUZZ_RUNS:-30000}" \
    -timeout=10 -malloc_limit_mb=256 -artifact_prefix=build-fuzz/ 2>"$corpus.log" ||
    { tail -n 60 "$corpus.log" && return 1; }
  echo "$1: $(grep DONE "$corpus.log")"
}

files=tests/weights_tools/files
fuzz safetensors $files/values.safetensors
fuzz zip $files/zip*.pth
fuzz pickle $files/legacy*.pth
fuzz npy $files/*.npy
fuzz csv tests/fuzz/seed.csv
fuzz image tests/images/files/*.{jpg,bmp,ppm} tests/images/files/{twelve-bit,two-exif}.png
