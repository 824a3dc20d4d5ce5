// What the program says while it works. It all goes to standard error, so that standard output
// holds only results.
#pragma once

#include <mutex>
#include <string>

#include "core/index.h"
#include "core/stopwatch.h"

namespace mvtta {

// Reports long work on standard error: a bar with the time left on a terminal, and a plain line
// now and then in a log. Work that ends quickly prints nothing. Any thread may advance it.
class Progress {
 public:
  Progress(std::string task, Index total);
  ~Progress();

  void advance(Index steps = 1);

  // For work that turns out to be longer than was known at first.
  void add_steps(Index steps);

 private:
  void show(const std::string& time);

  std::string task_;
  Index total_;
  Index done_ = 0;
  bool terminal_;
  bool shown_ = false;
  double next_report_;  // in seconds from the start
  Stopwatch stopwatch_;
  std::mutex mutex_;
};

// One line on standard error.
void inform(const std::string& message);
void warn(const std::string& message);

// An option that the user gave is never ignored in silence.
inline void warn_of_no_effect(bool given, const std::string& option, const std::string& why) {
  if (given) warn(option + " has no effect " + why);
}

}  // namespace mvtta
