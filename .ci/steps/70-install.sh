# The packages, the installed program and the library, all used from outside the checkout.
apt_install clang git dpkg-dev file
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

make >/dev/null
cmake --install build --prefix "$work/prefix" >/dev/null
(cd build && cpack -B "$work/packages" >/dev/null)
build/render_demo "$work/demo"
mkdir "$work/source"
git ls-files -z | xargs -0 cp --parents --target-directory "$work/source"
cd "$work"

mkdir archive
tar -xf packages/mvtta-*.tar.gz -C archive --strip-components 1
dpkg -x packages/mvtta_*.deb deb
dpkg --field packages/mvtta_*.deb Depends | grep 'curl.*libstdc++'

# Neither package needs libjpeg-turbo or utf8proc from the system.
for root in archive deb/usr; do
  ldd "$root/bin/mvtta" "$(find "$root" -name libmvtta.so)" >needed
  if grep -E 'libjpeg|utf8proc' needed | grep -vF "/$root/"; then exit 1; fi
done

prefix/bin/mvtta run demo --metrics entropy --out results | grep 'over single view'
test -s results/results.json

# An object with a blank front, for which `predict` asks for the left view.
object=demo/can-dots/3
for root in archive deb/usr; do
  "$root/bin/mvtta" predict results/model $object/front.jpg | grep 'Take the view left'
done

# build_example FOLDER CMAKE_OPTION...
build_example() {
  cmake -S prefix/share/doc/mvtta/examples -B "$@" >/dev/null
  cmake --build "$1" --parallel "$(nproc)" >/dev/null
  "$1/classify" results/model $object | tee answer
  grep -q 'Taking the view left' answer
  tail -n 1 answer | grep -q '^can-dots, '
}

for root in prefix archive deb/usr; do
  build_example "found-${root%/*}" -DCMAKE_PREFIX_PATH="$work/$root"
done

# The one further build of the project: through FetchContent, with Clang, and unoptimised for speed.
git -C source init --quiet --initial-branch main
git -C source add --all
git -C source -c user.name=CI -c user.email=ci@localhost commit --quiet --message 'The checkout'
export CCACHE_BASEDIR=$work
build_example fetched -DMVTTA_GIT_URL="file://$work/source" -DCMAKE_CXX_COMPILER=clang++ \
  -DMVTTA_WERROR=ON -DMVTTA_CUDA=OFF -DCMAKE_UNITY_BUILD=ON
cmake --build fetched --parallel "$(nproc)" --target mvtta >/dev/null
fetched/_deps/mvtta-build/mvtta predict results/model $object/front.jpg | grep 'Take the view left'
