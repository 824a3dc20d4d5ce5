# The Python package, as wheels that are installed and used outside the checkout.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$PWD

# build_wheel PYTHON FOLDER. The build lies beside the first one and has its flags, so ccache has
# the objects already, file by file. nvcc does not go through ccache, so CUDA is left out.
build_wheel() {
  CXX=c++ "$1" -m pip wheel --quiet --no-deps --wheel-dir "$2" . \
    --config-settings build-dir="build-$(basename "$2")" \
    --config-settings cmake.define.CMAKE_UNITY_BUILD=OFF \
    --config-settings cmake.define.MVTTA_WERROR=ON --config-settings cmake.define.MVTTA_CUDA=OFF
}

# install_wheel PYTHON FOLDER makes an environment there, with nothing but the wheel and NumPy.
install_wheel() (
  cd "$2"
  "$1" -m venv env
  env/bin/pip install --quiet mvtta-*.whl
  env/bin/python -c 'import mvtta; assert mvtta.votes([[0, 2, 1]], [0]).tolist() == [[0, 1]]'
  env/bin/mvtta --version
  ldd env/lib/python*/site-packages/mvtta/_core*.so >needed
  if grep -E 'libjpeg|utf8proc' needed | grep -vF /site-packages/mvtta/; then exit 1; fi
)

# One wheel serves Python 3.12 and later.
for version in 3.12 3.13; do
  folder=$(dirname "$PYTHON")/../../python$version
  [[ -x $folder/bin/python ]] ||
    micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "python=$version" pip
  ln -s "$(realpath "$folder")" "$work/$version"
done
build_wheel "$work/3.12/bin/python" "$work/wheel-abi3"
ls "$work"/wheel-abi3/mvtta-*-cp312-abi3-*.whl
install_wheel "$work/3.13/bin/python" "$work/wheel-abi3"

# The tests and the notebook borrow PyTorch and the like from CI's own environment.
build_wheel "$PYTHON" "$work/wheel"
install_wheel "$PYTHON" "$work/wheel"
cd "$work/wheel"
site='import sysconfig; print(sysconfig.get_path("purelib"))'
"$PYTHON" -c "$site" >"$(env/bin/python -c "$site")/borrowed.pth"
PATH=$PWD/env/bin:$PATH python -m pytest --quiet -p no:cacheprovider "$root/tests/python"
