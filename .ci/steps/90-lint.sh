# Formatting, clang-tidy, ruff and mypy.
# From version 22, clang-tidy passes over the system's headers, which halves its time.
apt_install clang-format clang-tidy-22
git ls-files -z '*.h' '*.cpp' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror

"$PYTHON" -m ruff check .
"$PYTHON" -m ruff format --check .
git ls-files -z '*.py' '*.pyi' ':!tests' | xargs -0 "$PYTHON" -m mypy

# Most of clang-tidy's time goes into the standard headers. So it takes each target's sources as the
# one file that a unity build makes of them. This build is only configured.
rm -rf build-lint
cmake -S . -B build-lint --log-level=ERROR -DCMAKE_UNITY_BUILD=ON -DMVTTA_CUDA=OFF \
  -DMVTTA_PYTHON=ON -DPython_EXECUTABLE="$PYTHON" >/dev/null
mapfile -t joined < <(find build-lint -name 'unity_*.cxx' -not -path '*/nanobind*')
sed -i 's|^#include .*|& // NOLINT(bugprone-suspicious-include)|' "${joined[@]}"
apart=$(git ls-files '*.cpp' | while read -r file; do
  grep -qF "\"$PWD/$file\"" "${joined[@]}" || echo "$file"
done)
{
  printf 'build-lint %s\n' "${joined[@]}"
  printf 'build %s\n' $apart
} | xargs -n 2 -P "$(nproc)" clang-tidy-22 --quiet -p 2>&1 |
  { grep -v 'warnings\? generated' || true; }
