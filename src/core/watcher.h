// How a front that is not a terminal hears what a long job says, and stops it.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace mvtta {

// Ends a job that was told to stop. It is no Error, so nothing takes it for a fault of the input.
struct Interrupted {};

// Stands between the threads of a job and the one that waits for it.
class Watcher {
 public:
  struct Message {
    std::string text;
    bool is_warning = false;
  };

  explicit Watcher(bool redraws) : redraws(redraws) {}

  // The watcher of this thread's job, or null. parallel_for passes it on to its other threads.
  static inline thread_local Watcher* current = nullptr;

  const bool redraws;  // whether the front can show a bar, which overwrites its own line

  void tell(Message message) {
    const std::lock_guard lock(mutex_);
    messages_.push_back(std::move(message));
  }

  std::vector<Message> take_messages() {
    const std::lock_guard lock(mutex_);
    return std::exchange(messages_, {});
  }

  void interrupt() { interrupted_ = true; }

  // Each step of a parallel_for or of a Progress calls this.
  static void stop_if_interrupted() {
    if (current != nullptr && current->interrupted_) throw Interrupted();
  }

 private:
  std::mutex mutex_;
  std::vector<Message> messages_;
  std::atomic<bool> interrupted_ = false;
};

}  // namespace mvtta
