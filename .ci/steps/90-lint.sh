# Formatting, clang-tidy, ruff and mypy.
# From version 22, clang-tidy passes over the system's headers, which halves its time.
apt_install clang-format clang-tidy-22
git ls-files -z '*.h' '*.cpp' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror

"$PYTHON" -m ruff check .
"$PYTHON" -m ruff format --check .
git ls-files -z '*.py' '*.pyi' ':!tests' | xargs -0 "$PYTHON" -m mypy

# This build is only configured. It has the Python module's commands too, which the first lacks.
cmake -S . -B build-lint --log-level=ERROR -DMVTTA_PYTHON=ON -DPython_EXECUTABLE="$PYTHON" >/dev/null
git ls-files -z '*.cpp' | xargs -0 -n 1 -P "$(nproc)" clang-tidy-22 -p build-lint --quiet 2>&1 |
  { grep -v 'warnings\? generated' || true; }
