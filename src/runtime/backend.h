// What a device must provide in order to run graphs. src/backends has one for plain loops, one for
// the CPU and one for CUDA, and no code above this interface asks which it has.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace mvtta {

enum class Precision {
  kStrict,  // float32 throughout
  kFast,    // 16-bit products, 32-bit sums
};

// A graph made runnable on one device. Values cross this interface as float32 or bytes in the
// graph's own layout, whatever the back end keeps inside.
//
// A device may work in the background. It then behaves as if these calls took effect in order,
// except that writing an Input never disturbs a run that has started.
class Program {
 public:
  virtual ~Program() = default;

  // Sets an Input or a Variable. `data` is free again on return.
  virtual void write(Value value, std::span<const std::byte> data) = 0;

  virtual void run() = 0;

  // Waits for the last run, and copies an output or a Variable.
  virtual void read(Value value, std::span<float> result) = 0;

  // The seconds that each node takes in a run, or nothing where they are not measured.
  virtual std::vector<double> node_seconds() const { return {}; }
};

// Turns graphs into Programs, which may share packed weights. It must outlive them.
class Backend {
 public:
  virtual ~Backend() = default;

  // Names everything that can change a result's last bits, such as "cpu-avx512-strict".
  virtual std::string name() const = 0;

  virtual Precision precision() const { return Precision::kStrict; }

  // How many images to run at once unless the user says otherwise.
  virtual Index preferred_batch() const = 0;

  // Whether a batch that is not full is best filled up with copies, rather than compiled for
  // its own size.
  virtual bool pads_batches() const { return false; }

  // A power of two by which ODIN multiplies its gradient, lest it underflow in 16 bits.
  virtual float gradient_scale() const { return 1; }

  // Throws std::bad_alloc if the device has too little free memory.
  virtual std::unique_ptr<Program> compile(const Graph& graph, bool reuse_memory) = 0;
};

}  // namespace mvtta
