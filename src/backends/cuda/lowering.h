// Lowering: decides which values take 16 bits on the GPU, and in which layout each one lies.
#pragma once

#include "kernels/cuda/kernels.h"
#include "runtime/backend.h"

namespace mvtta::cuda {

// How the device keeps a value.
struct Storage {
  Type type = Type::kFloat;  // for a value of bytes: the type of the input that they describe
  bool is_filter = false;    // a Constant [out, in, size, size], kept as [out, size, size, in]

  bool is_bits = false;  // a PositiveMask with eight elements to a byte

  bool operator==(const Storage&) const = default;
};

// A graph with every change of type and layout spelled out as a node:
// - An Activate whose type differs from its input's is a conversion.
// - Convolutions take their weights, and give those weights' gradients, with the channels last.
// - Inputs, Variables and outputs are float32 or bytes, in the caller's layout.
struct Lowered {
  Graph graph;
  std::vector<Storage> storage;  // for each value
  std::vector<Value> origins;    // for each value, the caller's that it computes, or kAbsent
  std::map<Value, Value> ports;  // where the caller's Inputs, Variables and outputs went

  Index bytes(Value value) const;
};

Lowered lower(const Graph& graph, Precision precision);

}  // namespace mvtta::cuda
