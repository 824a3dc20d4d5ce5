#include "core/threads.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "core/watcher.h"

namespace mvtta {
namespace {

thread_local bool inside_loop = false;

// One call of parallel_for. Its indices are cut into one share for each thread.
class Loop {
 public:
  Loop(Index count, Index threads, const std::function<void(Index)>& body)
      : body_(body), shares_(threads), unfinished_(count), failed_at_(count) {
    for (Index thread = 0; thread < threads; ++thread) {
      shares_[thread].next = count * thread / threads;
      shares_[thread].end = count * (thread + 1) / threads;
    }
  }

  // Takes indices from the thread's own share, and then from the others' in turn. Each is taken by
  // an atomic increment, so none is done twice.
  void work(Index thread) {
    inside_loop = true;
    Watcher::current = watcher_;
    Index done = 0;
    for (Index turn = 0; turn < std::ssize(shares_); ++turn) {
      Share& share = shares_[(thread + turn) % shares_.size()];
      for (Index i = share.next++; i < share.end; i = share.next++, ++done) call(i);
    }
    inside_loop = false;
    unfinished_ -= done;
  }

  bool finished() const { return unfinished_ == 0; }

  void throw_any_failure() {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  struct alignas(64) Share {  // a cache line each
    std::atomic<Index> next;
    Index end = 0;
  };

  // Keeps the failure of the lowest index. Higher indices are skipped once one has failed, but
  // lower ones still run, since one of them may fail too.
  void call(Index i) {
    if (i > failed_at_) return;
    try {
      Watcher::stop_if_interrupted();
      body_(i);
    } catch (...) {
      const std::lock_guard lock(failure_mutex_);
      if (i > failed_at_) return;
      failed_at_ = i;
      failure_ = std::current_exception();
    }
  }

  const std::function<void(Index)>& body_;
  Watcher* watcher_ = Watcher::current;
  std::vector<Share> shares_;
  std::atomic<Index> unfinished_;
  std::atomic<Index> failed_at_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

// Threads that outlive each loop, since starting one costs more than a small layer does. The caller
// works too, as thread 0.
class Pool {
 public:
  explicit Pool(Index threads) {
    for (Index id = 1; id < threads; ++id) workers_.emplace_back([this, id] { serve(id); });
  }

  ~Pool() {
    post(nullptr);
    for (std::thread& worker : workers_) worker.join();
  }

  Index size() const { return std::ssize(workers_) + 1; }

  // Waits for the work, not for the workers: one that has no core right now delays nothing.
  void run(const std::shared_ptr<Loop>& loop) {
    post(loop);
    loop->work(0);
    wait_until([&] { return loop->finished(); });
    loop->throw_any_failure();
  }

 private:
  void post(const std::shared_ptr<Loop>& loop) {
    {
      const std::lock_guard lock(mutex_);
      loop_ = loop;
      ++posted_;
    }
    changed_.notify_all();
  }

  // A worker's life: wait for a loop that it has not seen, help with it, and wait again.
  void serve(Index id) {
    for (Index seen = 0;;) {
      wait_until([&] { return posted_ != seen; });
      std::unique_lock lock(mutex_);
      seen = posted_;
      const std::shared_ptr<Loop> loop = loop_;
      lock.unlock();
      if (!loop) return;
      loop->work(id);
      lock.lock();  // so that the caller cannot miss the signal between its check and its sleep
      if (loop->finished()) changed_.notify_all();
    }
  }

  // Polls for half a millisecond before it sleeps. Layers follow each other within microseconds,
  // which is far quicker than a sleeping thread wakes.
  template <class Condition>
  void wait_until(const Condition& condition) {
    const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
    while (std::chrono::steady_clock::now() < patience) {
      if (condition()) return;
      std::this_thread::yield();
    }
    std::unique_lock lock(mutex_);
    changed_.wait(lock, condition);
  }

  std::vector<std::thread> workers_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<Loop> loop_;  // null tells the workers to stop
  std::atomic<Index> posted_ = 0;
};

// The process's one pool, which serves one caller at a time.
struct SharedPool {
  std::mutex one_caller;
  std::unique_ptr<Pool> pool;

  // A child of fork() has none of its parent's threads. So it forgets them, and starts its own.
  static SharedPool& get() {
    static SharedPool shared;
    [[maybe_unused]] static const int registered =
        pthread_atfork(nullptr, nullptr, [] { std::construct_at(&shared); });
    return shared;
  }
};

Index& chosen_count() {
  static const Index cores = usable_cores();
  thread_local Index count = cores;
  return count;
}

}  // namespace

void set_thread_count(Index count) { chosen_count() = count > 0 ? count : usable_cores(); }

Index thread_count() { return inside_loop ? 1 : chosen_count(); }

void parallel_for(Index count, const std::function<void(Index)>& body) {
  const Index threads = thread_count();
  if (count <= 1 || threads == 1) {
    for (Index i = 0; i < count; ++i) {
      Watcher::stop_if_interrupted();
      body(i);
    }
    return;
  }
  auto& [one_caller, pool] = SharedPool::get();
  const std::lock_guard lock(one_caller);
  if (!pool || pool->size() != threads) pool = std::make_unique<Pool>(threads);
  pool->run(std::make_shared<Loop>(count, threads, body));
}

}  // namespace mvtta
