#include "checks/compare.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <set>

#include "checks/inspect.h"
#include "formats/npy.h"

namespace mvtta {
namespace {

using NameSet = std::set<std::string>;

// An error up to this many times the normal one is taken for rounding.
constexpr double kAllowedExcess = 4;

// Rounding can move a gradient so far that four times as much would let anything pass. An array of
// zeros has an error of 1, and one that is 1.5 times too long has a length error of 0.405.
constexpr double kGreatestError = 0.95;
constexpr double kGreatestLengthError = 0.4;

// In a backbone that was not measured, a layer may round worse than its namesakes in those that
// were.
constexpr double kLeastUnmeasuredStrict = 1e-5;
constexpr double kLeastUnmeasuredFast = 1e-3;

// The relative error that rounding alone was measured to give in one layer, at each precision.
struct NormalError {
  std::string_view backbone;
  std::string_view layer;
  double strict;
  double fast;
};

constexpr NormalError kNormalErrors[] = {
#include "checks/normal_errors.inc"
};

// A module that only holds others, such as "layer1", has no row: it gives what the last of them
// gives. For a layer or a backbone that was not measured, this is the greatest that may apply.
double normal_error(const std::string& backbone, const std::string& layer, bool fast) {
  const bool measured = std::ranges::count(kNormalErrors, backbone, &NormalError::backbone) > 0;
  std::map<std::string_view, double> here;  // by backbone
  double anywhere = 0;
  for (const NormalError& entry : kNormalErrors) {
    if (measured && entry.backbone != backbone) continue;
    const double error = fast ? entry.fast : entry.strict;
    if (entry.layer == layer || entry.layer.starts_with(layer + '.')) here[entry.backbone] = error;
    if (!entry.layer.starts_with("gradient")) anywhere = std::max(anywhere, error);
  }
  if (here.empty()) return anywhere;
  double greatest = 0;
  if (!measured && layer != "input")
    greatest = fast ? kLeastUnmeasuredFast : kLeastUnmeasuredStrict;
  for (const auto& entry : here) greatest = std::max(greatest, entry.second);
  return greatest;
}

DumpOrigin read_origin(const fs::path& folder) {
  const fs::path path = folder / DumpOrigin::kFile;
  if (!fs::exists(path)) return {};
  try {
    const auto json = nlohmann::json::parse(read_file(path));
    const bool fast = json.value("precision", "strict") == "fast";
    return {.backbone = json.value("backbone", ""),
            .precision = fast ? Precision::kFast : Precision::kStrict,
            .order = json.value("order", Names())};
  } catch (const nlohmann::json::exception& error) {
    fail(path.string(), ": ", printable(error.what()));
  }
}

NameSet arrays_in(const fs::path& folder) {
  if (!fs::is_directory(folder)) fail(folder.string(), ": there is no such folder");
  NameSet names;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    const std::string name = file.stem();
    if (file.extension() == ".npy" && !name.starts_with('.')) names.insert(name);
  }
  if (names.empty()) fail(folder.string(), ": it holds no .npy files");
  return names;
}

// For dumps that do not say what made them: the backbone that has most of these arrays. Its name is
// left out if that rests on no layer.
DumpOrigin guess_origin(const NameSet& names) {
  constexpr Index kInEveryBackbone = 4;  // input, features, logits and gradient
  DumpOrigin best;
  Index most = 0;
  for (const Backbone candidate : kBackbones) {
    const Names order = dump_order({find_architecture(candidate.name)});
    const Index known =
        std::ranges::count_if(order, [&](const auto& name) { return names.contains(name); });
    if (known <= most) continue;
    most = known;
    best = {.backbone = known > kInEveryBackbone ? to_string(candidate) : "", .order = order};
  }
  return best;
}

// The backbone decides which errors are normal, and the order which divergence is the first.
DumpOrigin common_origin(DumpOrigin first, const DumpOrigin& second, const NameSet& names) {
  if (!first.backbone.empty() && !second.backbone.empty() && first.backbone != second.backbone) {
    fail("one dump is of ", printable(first.backbone), ", and the other of ",
         printable(second.backbone));
  }
  if (second.precision == Precision::kFast) first.precision = Precision::kFast;
  for (const DumpOrigin& other : {second, guess_origin(names)}) {
    if (first.backbone.empty()) first.backbone = other.backbone;
    if (first.order.empty()) first.order = other.order;
  }
  return first;
}

// Names that `order` lacks come last.
Names in_order(NameSet names, const Names& order) {
  Names ordered;
  for (const std::string& name : order) {
    if (names.erase(name) > 0) ordered.push_back(name);
  }
  append(ordered, names);
  return ordered;
}

// [n, 2048, 1, 1] is as good as [n, 2048].
Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

// The L2 norm: sqrt(sum of x^2).
double length(std::span<const float> values) {
  double sum = 0;
  for (const double value : values) sum += value * value;
  return std::sqrt(sum);
}

// A wrong eps shows in the first LayerNorm only in the few tokens of least variance. So there each
// token is judged by itself, and elsewhere each image.
Index rows_to_judge(const std::string& name, const Shape& shape) {
  if (shape.size() < 2) return 1;
  for (const Family* family : kFamilies) {
    if (shape.size() == 3 && name == family->first_layer_norm) return shape[0] * shape[1];
  }
  return shape[0];
}

// The worst over the rows of |a - e| / |e| and of |ln(|a| / |e|)|, where a is a row of `actual`, e
// is that of `expected`, and |.| is the L2 norm. A mean would let good images hide a bad one.
LayerDifference difference(const std::string& name, const Tensor& actual, const Tensor& expected,
                           double normal) {
  if (squeezed(actual.shape()) != squeezed(expected.shape())) {
    return {name, INFINITY, normal,
            concat("shape ", to_string(actual.shape()), " against ", to_string(expected.shape()))};
  }
  if (expected.empty()) return {name, INFINITY, normal, "no values"};
  const Index count = rows_to_judge(name, expected.shape());
  const Shape rows = {count, expected.size() / count};
  LayerDifference result = {.name = name, .normal = normal, .all_zeros = true};
  for (Index i = 0; i < count; ++i) {
    const auto first = actual.reshaped(rows).row(i);
    const auto second = expected.reshaped(rows).row(i);
    const double first_length = length(first);
    const double second_length = length(second);
    if (!std::isfinite(first_length + second_length))
      return {name, INFINITY, normal, "a NaN or an infinity"};
    if (first_length + second_length == 0) continue;
    if (first_length == 0) return {name, 1, normal, "only zeros in the first dump"};
    if (second_length == 0) return {name, INFINITY, normal, "only zeros in the second dump"};
    result.all_zeros = false;
    result.error = std::max(result.error, relative_error(first, second));
    result.length_error =
        std::max(result.length_error, std::abs(std::log(first_length / second_length)));
  }
  return result;
}

// Rounding turns a gradient much further than it stretches it, so its length has a limit of its
// own.
void check_length(LayerDifference& gradient, double normal) {
  if (gradient.length_error <= std::min(kAllowedExcess * normal, kGreatestLengthError)) return;
  gradient.trouble = concat("a length that is off by a factor of ", std::setprecision(3),
                            std::exp(gradient.length_error));
}

// Agreement must rest on a fair part of what the larger dump shows. A few arrays do as well if they
// are most of the smaller dump and one is the network's result, on which every layer bears.
void require_evidence(const Comparison& comparison, const NameSet& smaller) {
  const auto informative = std::ranges::count_if(
      comparison.layers,
      [](const LayerDifference& layer) { return !layer.all_zeros && layer.name != "input"; });
  const bool reaches_end = std::ranges::any_of(comparison.layers, [](const LayerDifference& layer) {
    return layer.name == "features" || layer.name == "logits" || layer.name == "gradient";
  });
  const Index whole = reaches_end ? std::ssize(smaller) - std::ranges::count(smaller, "input")
                                  : informative + std::ssize(comparison.unmatched);
  if (comparison.unmatched.empty() || 4 * informative > whole) return;
  fail("the dumps share too little to show that they agree: beside the input and zeros, both have ",
       informative, " arrays, and ", comparison.unmatched.size(), " are in one only, such as ",
       printable(comparison.unmatched[0]), ". Match their names, or choose some with --only");
}

// An inner layer can be zero in a sound network, as after a BatchNorm that starts from zero
// weights.
void refuse_zeros(const Comparison& comparison) {
  const bool only_zeros = std::ranges::all_of(comparison.layers, &LayerDifference::all_zeros);
  const NameSet outer = {"features", "logits", "gradient"};
  for (const LayerDifference& layer : comparison.layers) {
    if (layer.all_zeros && (only_zeros || outer.contains(layer.name))) {
      fail(printable(layer.name),
           " holds only zeros in both dumps, so their agreement shows nothing");
    }
  }
}

// Those that --only names, or else all that the dumps share.
NameSet chosen_arrays(const std::vector<std::string>& only, const NameSet& shared) {
  for (const std::string& name : only) {
    if (!shared.contains(name)) fail("--only names ", name, ", which is not in both dumps");
  }
  return only.empty() ? shared : NameSet(only.begin(), only.end());
}

}  // namespace

std::string DumpOrigin::json() const {
  const nlohmann::ordered_json json = {
      {"backbone", backbone},
      {"precision", precision == Precision::kFast ? "fast" : "strict"},
      {"backend", backend},
      {"weights_hash", weights_hash},
      {"order", order}};
  return json.dump(1) + '\n';
}

bool LayerDifference::diverges() const {
  return !trouble.empty() || error > std::min(kAllowedExcess * normal, kGreatestError);
}

const LayerDifference* Comparison::first_divergence() const {
  const auto found =
      std::find_if(layers.begin(), layers.end(), std::mem_fn(&LayerDifference::diverges));
  return found == layers.end() ? nullptr : &*found;
}

Comparison compare_dumps(const fs::path& first, const fs::path& second, bool fast,
                         const std::vector<std::string>& only) {
  const NameSet in_first = arrays_in(first);
  const NameSet in_second = arrays_in(second);
  Comparison result = {.fast = fast};
  NameSet shared;
  std::ranges::set_intersection(in_first, in_second, std::inserter(shared, shared.end()));
  std::ranges::set_symmetric_difference(in_first, in_second, std::back_inserter(result.unmatched));
  if (shared.empty())
    fail(first.string(), " and ", second.string(), " have no array's name in common");

  const NameSet chosen = chosen_arrays(only, shared);
  const DumpOrigin origin = common_origin(read_origin(first), read_origin(second), shared);
  const std::string& backbone = origin.backbone;
  result.fast |= origin.precision == Precision::kFast;
  for (const std::string& name : in_order(chosen, origin.order)) {
    const std::string file = name + ".npy";
    LayerDifference layer = difference(name, read_npy(first / file), read_npy(second / file),
                                       normal_error(backbone, name, result.fast));
    if (name == "gradient")
      check_length(layer, normal_error(backbone, "gradient length", result.fast));
    result.layers.push_back(layer);
  }
  if (result.first_divergence() != nullptr) return result;
  refuse_zeros(result);
  if (only.empty())
    require_evidence(result, in_first.size() < in_second.size() ? in_first : in_second);
  return result;
}

}  // namespace mvtta
