# The CUDA back end with other toolkits than the machine's: CUDA 12.0, which is the oldest that the
# manual promises, and toolkits that lack cuBLAS and cuDNN. All but the back end comes from ccache.
command -v micromamba >/dev/null || { echo "CUDA 12 is installed with micromamba"; exit 1; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
install=(micromamba create --quiet --yes --channel conda-forge --prefix)
"${install[@]}" "$work/cuda" cuda-version=12.0 cuda-nvcc-impl
"${install[@]}" "$work/headers" --no-deps libcublas-dev=12.0 libcudnn-dev=9.10.2

# The active Python has the wheels for CUDA 13, which PyTorch brings, and any that we put in $wheels.
wheels=$work/python/nvidia
export PATH=${PYTHON%/*}:$PATH PYTHONPATH=$work/python
build=build-toolkit
rm -rf $build

configure() {
  cmake -S . -B $build --log-level=NOTICE -DMVTTA_WERROR=ON -DMVTTA_CUDA=ON \
    -DMVTTA_CUDA_ARCHITECTURES=80 "$@" 2>&1 | tee "$work/log"
}
said() { grep -q "$1" "$work/log"; }
compile() { cmake --build $build --parallel "$(nproc)" --target "$@" >/dev/null; }
loads() { grep -q "_LIBRARY=[^ ]*$1" $build/compile_commands.json; }
includes() { grep -qrF --include '*.o.d' "$1" $build/CMakeFiles; }

echo "CUDA 12 with nvcc alone"
configure -DCUDAToolkit_ROOT="$work/cuda"
grep -q "^CUDA_cudart_static_LIBRARY.*=$work/cuda/" $build/CMakeCache.txt
said "Building without cuBLASLt"
compile mvtta
# The compiler may see the machine's own headers unasked, so it is not enough that this compiled.
if includes cublasLt.h || includes cudnn_graph.h; then exit 1; fi

echo "CUDA 12 with its own cuBLAS wheel, and the cuDNN wheel for CUDA 13"
mkdir -p "$wheels"/{cublas,cudnn}/{include,lib}
cp "$work"/headers/targets/*/include/cublas*.h "$wheels/cublas/include"
touch "$wheels/cublas/lib/libcublasLt.so.12"
configure
said "site-packages/nvidia/cudnn: it is for CUDA 13"
said "Building without cuDNN"

echo "CUDA 12 with both of its own wheels"
cp "$work"/headers/include/cudnn*.h "$wheels/cudnn/include"
echo 'extern "C" unsigned long cudnnGetCudartVersion() { return 12090; }' |
  g++ -x c++ -shared -fPIC -o "$wheels/cudnn/lib/libcudnn.so.9" -
configure
compile mvtta
includes nvidia/cublasLt.h
includes nvidia/cudnn_graph.h
loads "$wheels/cublas/lib/libcublasLt.so.12"
loads "$wheels/cudnn/lib/libcudnn.so.9"

echo "CUDA 13 with its headers for cuBLAS and cuDNN hidden, and the wheels for both versions"
hidden=$(sed -n 's/^MVTTA_CU.*_HEADERS:PATH=//p' build/CMakeCache.txt | paste -sd ';')
rm -rf $build
configure -DCMAKE_IGNORE_PATH="$hidden;/usr/local/include"
loads site-packages/nvidia/cu13/lib/libcublasLt.so.13
loads site-packages/nvidia/cudnn/lib/libcudnn.so.9
compile src/backends/cuda/cublas.o src/backends/cuda/cudnn.o
