// The fixture of the tests that change the emulated machine.
#pragma once

#include <doctest/doctest.h>

#include <cstdlib>

#include "core/threads.h"
#include "devices/devices.h"
#include "emulator/machine.h"
#include "support/files.h"

namespace mvtta {

using emulator::Machine;

// It has a cache of its own, in which no check has been passed yet.
struct OnAFreshMachine {
  Machine& machine = emulator::machine();
  test::TemporaryFolder cache;

  OnAFreshMachine() {
    set_thread_count(1);
    setenv("XDG_CACHE_HOME", cache.path().c_str(), 1);
    machine = {};
  }
  ~OnAFreshMachine() {
    CHECK(emulator::memory_in_use() == 0);
    machine = {};
  }
};

inline std::string name_of(const std::string& device, Precision precision = Precision::kStrict) {
  return open_backend(device, precision)->name();
}

}  // namespace mvtta
