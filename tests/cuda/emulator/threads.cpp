// Runs a kernel's threads as fibres: each has its own stack, and gives way when it must wait.
// That is a hundred times cheaper than the system's threads, and the same in every run.
//
// ThreadSanitizer is told that each fibre is a thread, and that only __syncthreads() and the ends
// of a block order them. This file itself is never compiled with a sanitizer.
#include <ucontext.h>

#include <array>
#include <vector>

#include "emulator/device.h"
#include "emulator/machine.h"

// Null unless ThreadSanitizer is linked.
extern "C" {
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fibre, unsigned flags);
[[gnu::weak]] void __tsan_acquire(void* key);
[[gnu::weak]] void __tsan_release(void* key);
}

namespace emulator {
namespace {

constexpr int kWarp = 32;
constexpr int kMaxThreads = 128;
constexpr unsigned kWithoutOrdering = 1;  // __tsan_switch_to_fiber_no_sync

struct Fibre {
  std::array<void*, 5> resume{};  // for __builtin_longjmp, which no sanitizer intercepts
  void* identity = nullptr;
  std::vector<char> stack;
  bool finished = true;
};

using LaneValues = std::array<float, 6>;

// Some threads may leave it before others have noticed, so odd and even rounds are kept apart.
struct Barrier {
  int arrived = 0;
  int round = 0;
  std::array<char, 2> keys{};
  std::array<std::array<LaneValues, kWarp>, 2> values{};
};

struct Block {
  Fibre host;
  std::array<Fibre, kMaxThreads> fibres;
  Barrier barrier;
  std::array<Barrier, kMaxThreads / kWarp> warps;
  char start_key = 0, end_key = 0;

  const std::function<void()>* kernel = nullptr;
  unsigned index = 0;
  int threads = 0;
  int running = 0;
  bool progressed = false;
} block;

bool has_tsan() { return __tsan_create_fiber != nullptr; }

// All that a thread did before release(key) precedes all that another does after acquire(key).
void release(char& key) {
  if (has_tsan()) __tsan_release(&key);
}

void acquire(char& key) {
  if (has_tsan()) __tsan_acquire(&key);
}

[[gnu::noinline]] void jump_to(Fibre& fibre) {
  if (has_tsan()) __tsan_switch_to_fiber(fibre.identity, kWithoutOrdering);
  __builtin_longjmp(fibre.resume.data(), 1);
}

[[gnu::noinline]] void switch_between(Fibre& from, Fibre& to) {
  if (__builtin_setjmp(from.resume.data()) == 0) jump_to(to);
}

void give_way() { switch_between(block.fibres[block.running], block.host); }

[[noreturn]] void fibre_main() {
  for (;;) {
    give_way();
    acquire(block.start_key);
    (*block.kernel)();
    release(block.end_key);
    block.fibres[block.running].finished = block.progressed = true;
  }
}

[[gnu::noinline]] void start(Fibre& fibre) {
  fibre.stack.resize(256 << 10);
  fibre.identity = has_tsan() ? __tsan_create_fiber(0) : nullptr;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = fibre.stack.data(), .ss_size = fibre.stack.size()};
  makecontext(&context, fibre_main, 0);
  if (__builtin_setjmp(block.host.resume.data()) != 0) return;
  if (has_tsan()) __tsan_switch_to_fiber(fibre.identity, kWithoutOrdering);
  setcontext(&context);
}

void wait_at(Barrier& barrier, int threads) {
  const int round = barrier.round;
  block.progressed = true;
  if (++barrier.arrived == threads) {
    barrier.arrived = 0;
    ++barrier.round;
  }
  while (barrier.round == round) give_way();
}

// Gives what every lane of this warp passed. As on a GPU, that does not order memory accesses.
const std::array<LaneValues, kWarp>& share_in_warp(const LaneValues& mine) {
  Barrier& warp = block.warps[block.running / kWarp];
  std::array<LaneValues, kWarp>& all = warp.values[warp.round % 2];
  all[block.running % kWarp] = mine;
  wait_at(warp, kWarp);
  return all;
}

void run_block() {
  for (block.running = 0; block.running < block.threads; ++block.running) {
    if (block.fibres[block.running].stack.empty()) start(block.fibres[block.running]);
    block.fibres[block.running].finished = false;
  }
  release(block.start_key);
  for (bool finished = false; !finished;) {
    finished = true;
    block.progressed = false;
    for (block.running = 0; block.running < block.threads; ++block.running) {
      Fibre& fibre = block.fibres[block.running];
      if (!fibre.finished) switch_between(block.host, fibre);
      finished = finished && fibre.finished;
    }
    require(block.progressed, "every thread reaches each barrier and each shuffle");
  }
  acquire(block.end_key);
}

}  // namespace

void launch(int blocks, int threads, cudaStream_t stream, std::function<void()> kernel) {
  require(blocks > 0 && threads <= kMaxThreads && threads % kWarp == 0, "a launch has valid sizes");
  ++machine().launches;
  enqueue(stream, [=, kernel = std::move(kernel)] {
    block.kernel = &kernel;
    block.threads = threads;
    block.host.identity = has_tsan() ? __tsan_get_current_fiber() : nullptr;
    // Backwards, so that a block which writes into the next one's part is not painted over.
    for (block.index = blocks; block.index-- > 0;) run_block();
  });
}

uint3 thread_index() { return {static_cast<unsigned>(block.running), 0, 0}; }

uint3 block_index() { return {block.index, 0, 0}; }

void block_barrier() {
  char& key = block.barrier.keys[block.barrier.round % 2];
  release(key);
  wait_at(block.barrier, block.threads);
  acquire(key);
}

float exchange_in_warp(float value, int lane_mask) {
  return share_in_warp({value})[(block.running % kWarp) ^ lane_mask][0];
}

// Lanes 8 m to 8 m + 7 give the rows of matrix m. Of each matrix, lane l gets the elements
// (l / 4, l % 4 * 2 + i), with the two numbers swapped if it is transposed.
std::array<const __half*, 8> ldmatrix_x4(const __half* row, bool transposed) {
  require(reinterpret_cast<std::uintptr_t>(row) % 16 == 0, "ldmatrix reads aligned rows");
  LaneValues mine{};
  std::memcpy(mine.data(), &row, sizeof(void*));
  const auto& lanes = share_in_warp(mine);
  const int lane = block.running % kWarp;
  std::array<const __half*, 8> places{};
  for (int i = 0; i < 8; ++i) {
    const int down = lane / 4, across = lane % 4 * 2 + i % 2;
    std::memcpy(&places[i], lanes[i / 2 * 8 + (transposed ? across : down)].data(), sizeof(void*));
    places[i] += transposed ? down : across;
  }
  return places;
}

// Element i of lane l is at (l / 4 + i / 2 * 8, l % 4 * 2 + i % 2) in a and c, and at
// (l % 4 * 2 + i, l / 4) in b.
void mma_m16n8k8(std::array<float*, 4> c, std::array<float, 4> a, std::array<float, 2> b) {
  const auto& lanes = share_in_warp({a[0], a[1], a[2], a[3], b[0], b[1]});
  const int lane = block.running % kWarp;
  for (int i = 0; i < 4; ++i) {
    const int row = lane / 4 + i / 2 * 8;
    const int column = lane % 4 * 2 + i % 2;
    for (int k = 0; k < 8; ++k) {
      *c[i] +=
          lanes[row % 8 * 4 + k / 2][row / 8 * 2 + k % 2] * lanes[column * 4 + k / 2][4 + k % 2];
    }
  }
}

}  // namespace emulator
