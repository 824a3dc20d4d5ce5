#include "core/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "core/error.h"
#include "core/watcher.h"

namespace mvtta {
namespace {

std::string as_duration(double seconds) {
  const Index whole = std::lround(seconds);
  if (whole < 60) return concat(whole, " s");
  if (whole < 3600) return concat(whole / 60, " min ", whole % 60, " s");
  return concat(whole / 3600, " h ", whole / 60 % 60, " min");
}

// To the job's watcher if it has one, and else to standard error.
void show_text(const std::string& text) {
  if (Watcher::current != nullptr) return Watcher::current->tell({text});
  std::cerr << text << std::flush;
}

}  // namespace

Progress::Progress(std::string task, Index total)
    : task_(std::move(task)),
      total_(total),
      terminal_(Watcher::current != nullptr ? Watcher::current->redraws
                                            : isatty(STDERR_FILENO) != 0),
      next_report_(terminal_ ? 0.5 : 2) {}

Progress::~Progress() {
  if (shown_ && done_ >= total_) show("in " + as_duration(stopwatch_.seconds()));
  if (shown_ && terminal_) show_text("\n");
}

void Progress::advance(Index steps) {
  Watcher::stop_if_interrupted();
  const std::lock_guard lock(mutex_);
  done_ += steps;
  const double seconds = stopwatch_.seconds();
  if (seconds < next_report_ || done_ <= 0 || done_ >= total_) return;
  next_report_ = seconds + (terminal_ ? 0.2 : 15);
  // The time left, if the rest goes at the pace so far.
  show(as_duration(seconds * (total_ - done_) / done_) + " left");
}

void Progress::add_steps(Index steps) {
  const std::lock_guard lock(mutex_);
  total_ += steps;
}

void Progress::show(const std::string& time) {
  shown_ = true;
  const std::string count = concat(done_, "/", total_, ", ", time);
  if (!terminal_) return inform(task_ + ": " + count);
  constexpr Index kWidth = 24;
  const Index filled = std::min(kWidth, kWidth * done_ / total_);
  const std::string bar = std::string(filled, '#') + std::string(kWidth - filled, '.');
  show_text(concat('\r', task_, " [", bar, "] ", count, "\033[K"));
}

void inform(const std::string& message) { show_text(message + '\n'); }

void warn(const std::string& message) {
  if (Watcher::current != nullptr) return Watcher::current->tell({message, /*is_warning=*/true});
  inform("warning: " + message);
}

}  // namespace mvtta
