# The report's style and script are ordinary files, whose text goes into the program.
file(READ src/report/report.css style)
file(READ src/report/report.js script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             src/report/report.css src/report/report.js)
file(CONFIGURE OUTPUT report_assets.cpp @ONLY CONTENT [[
#include "report/assets.h"
const char* const mvtta::kReportStyle = R"text(@style@)text";
const char* const mvtta::kSliderScript = R"text(@script@)text";
]])
target_sources(mvtta_report PRIVATE ${PROJECT_BINARY_DIR}/report_assets.cpp)
