# The report in a real browser: at phone and desktop widths, by keyboard, without scripts, in print.
apt_install chromium fonts-liberation
make >/dev/null
timeout 600 "$PYTHON" tests/report/check_report.py --build build
