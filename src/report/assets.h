// report.css and report.js, which cmake/report.cmake compiles into the program.
#pragma once

namespace mvtta {

extern const char* const kReportStyle;
extern const char* const kSliderScript;

}  // namespace mvtta
