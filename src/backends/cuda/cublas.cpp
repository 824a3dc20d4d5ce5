// Matrix products through cuBLASLt.
//
// cuBLAS is column-major, so it sees each of our row-major matrices as its transpose. We ask for
// c' = b' a': its A is our b, its B is our a, and its bias runs along our columns.
#include "backends/cuda/libraries.h"

namespace mvtta::cuda {

// The libraries' GELU is the tanh approximation, so that one stays with our kernel.
Epilogue Cublas::fusable(const Epilogue& epilogue) {
  if (epilogue.mask_is_bits) return epilogue;
  const bool relu = epilogue.activation == Activation::kRelu;
  return {epilogue.bias, epilogue.residual, relu ? Activation::kRelu : Activation::kNone};
}

}  // namespace mvtta::cuda

#ifdef MVTTA_CUBLAS_LIBRARY

#include <cublasLt.h>

#include <new>

#include "backends/cuda/shared_library.h"

namespace mvtta::cuda {
namespace {

constexpr std::uint64_t kMaxWorkspace = 32 << 20;  // what NVIDIA recommends for Hopper

void* library() {
  static void* const loaded = load_library(MVTTA_CUBLAS_LIBRARY);
  return loaded;
}

#define CUBLAS(name) FUNCTION_IN(library(), name)
#define CHECK_CUBLAS(name, ...) check_status(CUBLAS(name)(__VA_ARGS__), #name)

void check_status(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw std::bad_alloc();
  const std::string message = concat(call, ": ", CUBLAS(cublasLtGetStatusString)(status));
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) throw Declined(message);
  fail(message);
}

// The largest power of two, up to 256, that divides the address.
std::uint32_t alignment(const void* address) {
  const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(address) | 256;
  return bits & -bits;
}

// One matrix, in cuBLAS's terms.
struct Operand {
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> layout;
  void* data;
};

// `rows` and `columns` are as the product uses the matrix.
Operand describe(const Matrix& matrix, int rows, int columns, Type type, int batch) {
  if (matrix.transposed) std::swap(rows, columns);
  cublasLtMatrixLayout_t layout = nullptr;
  CHECK_CUBLAS(cublasLtMatrixLayoutCreate, &layout, type == Type::kHalf ? CUDA_R_16F : CUDA_R_32F,
               columns, rows, matrix.row_stride);
  Operand operand{own(layout, CUBLAS(cublasLtMatrixLayoutDestroy)), matrix.data};
  const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    CHECK_CUBLAS(cublasLtMatrixLayoutSetAttribute, layout, attribute, &value, sizeof value);
  };
  if (batch > 1) {
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, std::int32_t{batch});
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, std::int64_t{matrix.batch_stride});
  }
  return operand;
}

cublasLtEpilogue_t epilogue_name(const Epilogue& epilogue) {
  if (epilogue.mask_is_bits) return CUBLASLT_EPILOGUE_DRELU;
  const bool relu = epilogue.activation == Activation::kRelu;
  if (epilogue.bias != nullptr) return relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
  return relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT;
}

// CUBLAS_COMPUTE_32F means float32 sums, and never TF32.
auto describe_operation(const MatrixProduct& product, const Epilogue& epilogue) {
  cublasLtMatmulDesc_t operation = nullptr;
  CHECK_CUBLAS(cublasLtMatmulDescCreate, &operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  auto owner = own(operation, CUBLAS(cublasLtMatmulDescDestroy));
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    CHECK_CUBLAS(cublasLtMatmulDescSetAttribute, operation, attribute, &value, sizeof value);
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, product.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  set(CUBLASLT_MATMUL_DESC_TRANSB, product.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue_name(epilogue));
  if (epilogue.bias != nullptr) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, epilogue.bias);
  if (epilogue.mask_is_bits) {
    // The header leaves the order of the bits open. This is the one in NVIDIA's tests of
    // nvmath-python, and the self-test of the ops holds it.
    set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, epilogue.saved);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, std::int64_t{product.columns});
  }
  return owner;
}

// By cuBLAS's heuristic and not by timing, so that every run takes the same one.
cublasLtMatmulHeuristicResult_t choose_algorithm(cublasLtHandle_t handle,
                                                 cublasLtMatmulDesc_t operation, const Operand& a,
                                                 const Operand& b, const Operand& c,
                                                 const void* addend) {
  cublasLtMatmulPreference_t preference = nullptr;
  CHECK_CUBLAS(cublasLtMatmulPreferenceCreate, &preference);
  const auto owner = own(preference, CUBLAS(cublasLtMatmulPreferenceDestroy));
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    CHECK_CUBLAS(cublasLtMatmulPreferenceSetAttribute, preference, attribute, &value, sizeof value);
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMaxWorkspace);
  // The other schemes would round the parts of a split sum to 16 bits.
  set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment(b.data));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment(a.data));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment(addend));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment(c.data));

  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  CHECK_CUBLAS(cublasLtMatmulAlgoGetHeuristic, handle, operation, b.layout.get(), a.layout.get(),
               c.layout.get(), c.layout.get(), preference, 1, &best, &found);
  if (found == 0) throw Declined("cuBLAS has no algorithm for a product");
  check_status(best.state, "cublasLtMatmulAlgoGetHeuristic");
  return best;
}

}  // namespace

Cublas::Cublas() {
  try {
    library();
  } catch (const Error& error) {
    fail("cannot use cuBLASLt (", error.what(), "): install cuBLAS for CUDA ",
         CUDART_VERSION / 1000);
  }
  cublasLtHandle_t handle = nullptr;
  CHECK_CUBLAS(cublasLtCreate, &handle);
  handle_ = own(handle, CUBLAS(cublasLtDestroy));
}

std::string Cublas::version() const { return concat("cublas", CUBLAS(cublasLtGetVersion)()); }

Step Cublas::plan(Context context, const MatrixProduct& product, const Epilogue& epilogue,
                  Scratch& workspace) const {
  const MatrixProduct& p = product;
  const Operand a = describe(p.a, p.rows, p.depth, context.type, p.batch);
  const Operand b = describe(p.b, p.depth, p.columns, context.type, p.batch);
  const Operand c = describe(p.c, p.rows, p.columns, context.type, p.batch);
  const void* addend = epilogue.residual != nullptr ? epilogue.residual : c.data;
  const auto operation = describe_operation(product, epilogue);
  const auto best = choose_algorithm(handle_.get(), operation.get(), a, b, c, addend);
  const Memory memory = workspace.at_least(best.workspaceSize);

  // D = epilogue(alpha A B + beta C), where C is the residual.
  return [=, handle = handle_, alpha = p.scale] {
    const float beta = epilogue.residual != nullptr ? 1 : 0;
    CHECK_CUBLAS(cublasLtMatmul, handle.get(), operation.get(), &alpha, b.data, b.layout.get(),
                 a.data, a.layout.get(), &beta, addend, c.layout.get(), c.data, c.layout.get(),
                 &best.algo, memory.get(), best.workspaceSize, context.stream);
  };
}

}  // namespace mvtta::cuda

#else

namespace mvtta::cuda {

Cublas::Cublas() { fail("this program was built without cuBLASLt"); }
std::string Cublas::version() const { return ""; }
Step Cublas::plan(Context, const MatrixProduct&, const Epilogue&, Scratch&) const { return {}; }

}  // namespace mvtta::cuda

#endif
