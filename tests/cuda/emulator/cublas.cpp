// cuBLASLt as plain loops: column-major, strided batches, and the rules that cublasLt.h states.
#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "emulator/machine.h"

using namespace emulator;

namespace {

constexpr std::size_t kWorkspace = 1024;

struct Layout {
  bool is_half;
  Index rows, columns, leading;
  std::int32_t batches = 1;
  std::int64_t batch_stride = 0;

  Index at(Index batch, Index row, Index column) const {
    return batch * batch_stride + column * leading + row;
  }
  Array array(const void* data) const {
    return {data, is_half, at(batches - 1, rows - 1, columns - 1) + 1};
  }
};

struct Operation {
  std::int32_t turn_a = CUBLAS_OP_N, turn_b = CUBLAS_OP_N;
  std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
  const std::uint8_t* mask = nullptr;
  std::int64_t mask_leading = 0;  // in bits

  bool keeps(Index row, Index column) const {
    if (epilogue != CUBLASLT_EPILOGUE_DRELU) return true;
    const std::uint8_t* byte = mask + (column * mask_leading + row) / 8;
    require_device_memory(byte, 1);
    return (*byte >> row % 8 & 1) != 0;
  }
};

// The algorithm that the heuristic gives is a copy of this, and holds the caller to it.
struct Preference {
  std::uint64_t workspace = 0;
  std::uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::array<std::uint32_t, 4> alignments = {256, 256, 256, 256};  // of A, B, C and D
};

template <class Ours, class Handle>
Ours& behind(Handle handle) {
  return *reinterpret_cast<Ours*>(handle);
}

template <class Ours, class Handle>
cublasStatus_t create(Handle* handle, Ours initial) {
  *handle = reinterpret_cast<Handle>(new Ours(initial));
  return CUBLAS_STATUS_SUCCESS;
}

template <class Ours, class Handle>
cublasStatus_t destroy(Handle handle) {
  delete &behind<Ours>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

template <class Field>
cublasStatus_t set(Field& field, const void* value, std::size_t bytes) {
  require(bytes == sizeof field, "an attribute of cuBLAS has its documented size");
  std::memcpy(&field, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

// One matrix of a batch as `count` vectors, each of which runs along the sum.
std::vector<float> vectors(const Layout& layout, const void* data, Index batch, bool are_columns) {
  const Array array = layout.array(data);
  std::vector<float> values(layout.rows * layout.columns);
  for (Index column = 0; column < layout.columns; ++column) {
    for (Index row = 0; row < layout.rows; ++row) {
      values[are_columns ? column * layout.rows + row : row * layout.columns + column] =
          array[layout.at(batch, row, column)];
    }
  }
  return values;
}

struct Product {
  Operation operation;
  Layout a, b, c, d;
  const void *a_data, *b_data, *c_data, *d_data;
  float alpha, beta;
  float error = 0;

  Call call() const {
    if (d.batches > 1) return Call::kBatchedProduct;
    if (operation.epilogue == CUBLASLT_EPILOGUE_DRELU) return Call::kProductWithMask;
    if (beta != 0) return Call::kProductWithResidual;
    if ((operation.epilogue & CUBLASLT_EPILOGUE_RELU) != 0) return Call::kProductWithRelu;
    return operation.bias != nullptr ? Call::kProductWithBias : Call::kProduct;
  }

  Index depth() const { return operation.turn_a == CUBLAS_OP_T ? a.rows : a.columns; }

  void check_shapes() const {
    const bool turn_a = operation.turn_a == CUBLAS_OP_T, turn_b = operation.turn_b == CUBLAS_OP_T;
    require((turn_a ? a.columns : a.rows) == d.rows && (turn_b ? b.rows : b.columns) == d.columns &&
                (turn_b ? b.columns : b.rows) == depth(),
            "the shapes of a product fit");
    for (const Layout& other : {a, b, c}) {
      require(other.is_half == d.is_half && other.batches == d.batches, "types and batches agree");
    }
  }

  void run(Index batch) const {
    const std::vector<float> left = vectors(a, a_data, batch, operation.turn_a == CUBLAS_OP_T);
    const std::vector<float> right = vectors(b, b_data, batch, operation.turn_b == CUBLAS_OP_N);
    const bool has_bias = (operation.epilogue & CUBLASLT_EPILOGUE_BIAS) != 0;
    const Array bias(operation.bias, d.is_half, has_bias ? d.rows : 0);
    const Array addend = c.array(c_data), result = d.array(d_data);
    const Index terms = depth();
    for (Index column = 0; column < d.columns; ++column) {
      for (Index row = 0; row < d.rows; ++row) {
        double sum = 0;
        for (Index k = 0; k < terms; ++k) sum += left[row * terms + k] * right[column * terms + k];
        sum *= alpha;
        if (beta != 0) sum += beta * addend[c.at(batch, row, column)];
        if (has_bias) sum += bias[row];
        if ((operation.epilogue & CUBLASLT_EPILOGUE_RELU) != 0)
          sum = std::max(0.0, sum);  // loses a NaN
        result.set(d.at(batch, row, column), operation.keeps(row, column) ? sum * (1 + error) : 0);
      }
    }
  }
};

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are NVIDIA's own.

std::size_t cublasLtGetVersion() { return 0; }
const char* cublasLtGetStatusString(cublasStatus_t) { return "an emulated status"; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create(handle, 0); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy<int>(handle); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  require(type == CUDA_R_16F || type == CUDA_R_32F, "a matrix is float16 or float32");
  require(leading >= static_cast<Index>(rows), "the columns of a matrix do not overlap");
  return create(layout, Layout{type == CUDA_R_16F, Index(rows), Index(columns), leading});
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy<Layout>(layout);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void* value, size_t bytes) {
  Layout& ours = behind<Layout>(layout);
  if (attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) return set(ours.batches, value, bytes);
  require(attribute == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, "an attribute is emulated");
  return set(ours.batch_stride, value, bytes);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation, cublasComputeType_t sums,
                                        cudaDataType_t scale) {
  require(sums == CUBLAS_COMPUTE_32F && scale == CUDA_R_32F, "sums are float32, without TF32");
  return create(operation, Operation{});
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return destroy<Operation>(operation);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  Operation& ours = behind<Operation>(operation);
  if (attribute == CUBLASLT_MATMUL_DESC_TRANSA) return set(ours.turn_a, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_TRANSB) return set(ours.turn_b, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) return set(ours.epilogue, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER) return set(ours.mask, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD)
    return set(ours.mask_leading, value, bytes);
  require(attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER, "an attribute is emulated");
  return set(ours.bias, value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return create(preference, Preference{});
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy<Preference>(preference);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, size_t bytes) {
  Preference& ours = behind<Preference>(preference);
  if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) {
    return set(ours.workspace, value, bytes);
  }
  if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) {
    return set(ours.reductions, value, bytes);
  }
  return set(ours.alignments.at(attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES), value,
             bytes);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t preference, int,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int* found) {
  const Preference& wishes = behind<Preference>(preference);
  const std::uint32_t epilogue = behind<Operation>(operation).epilogue;
  require(epilogue <= CUBLASLT_EPILOGUE_RELU_BIAS || epilogue == CUBLASLT_EPILOGUE_DRELU,
          "an epilogue is a bias, ReLU, both, or the gradient of ReLU");
  require(behind<Operation>(operation).mask_leading % 128 == 0,
          "a column of a mask is a multiple of 128 bits");
  require(wishes.reductions == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, "split sums stay float32");
  const Machine::Declines declines = machine().libraries_decline;
  if (declines == Machine::kEverything) return CUBLAS_STATUS_NOT_SUPPORTED;
  *found = declines == Machine::kFusedCalls && epilogue != CUBLASLT_EPILOGUE_DEFAULT ? 0 : 1;
  results[0] = {.workspaceSize = std::min(kWorkspace, wishes.workspace)};
  std::memcpy(results[0].algo.data, &wishes, sizeof wishes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* algo,
                              void* workspace, size_t workspace_bytes, cudaStream_t stream) {
  if (machine().libraries_fail) return CUBLAS_STATUS_EXECUTION_FAILED;
  Product product{behind<Operation>(operation),
                  behind<Layout>(a_layout),
                  behind<Layout>(b_layout),
                  behind<Layout>(c_layout),
                  behind<Layout>(d_layout),
                  a,
                  b,
                  c,
                  d,
                  *static_cast<const float*>(alpha),
                  *static_cast<const float*>(beta)};
  product.check_shapes();
  const std::array<const void*, 4> matrices = {a, b, c, d};
  for (int i = 0; i < 4; ++i) {
    const std::uint32_t promised = behind<const Preference>(algo->data).alignments[i];
    require(reinterpret_cast<std::uintptr_t>(matrices[i]) % promised == 0,
            "a matrix is as well aligned as the heuristic was told");
  }
  require(workspace_bytes >= kWorkspace, "cuBLAS gets the workspace that it asked for");
  product.error = machine().note_call(product.call(), product.d.columns * product.d.batches);
  enqueue(stream, [=] {
    require_device_memory(workspace, workspace_bytes);
    for (Index batch = 0; batch < product.d.batches; ++batch) product.run(batch);
  });
  return CUBLAS_STATUS_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
