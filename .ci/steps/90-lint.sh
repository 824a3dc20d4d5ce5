# Formatting, clang-tidy, ruff and mypy.
# From version 22, clang-tidy passes over the system's headers, which halves its time.
apt_install clang-format clang-tidy-22
git ls-files -z '*.h' '*.cpp' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror

"$PYTHON" -m ruff check .
"$PYTHON" -m ruff format --check .
git ls-files -z '*.py' ':!tests' | xargs -0 "$PYTHON" -m mypy

git ls-files -z '*.cpp' | xargs -0 -n 1 -P "$(nproc)" clang-tidy-22 -p build --quiet 2>&1 |
  { grep -v 'warnings\? generated' || true; }
