#include "weights_tools/import.h"

#include <algorithm>
#include <set>

#include "core/progress.h"
#include "core/threads.h"
#include "weights_tools/torch_file.h"
#include "weights_tools/zip.h"

namespace mvtta {
namespace {

constexpr Index kMostClasses = 100'000;
constexpr Index kLongestAxis = 1 << 16;

const StoredTensor& find(const StoredTensors& stored, const std::string& name) {
  if (!stored.contains(name)) fail("tensor ", printable(name), " is missing");
  return stored.at(name);
}

// The name of the first tensor that begins so, or "".
std::string first_with_start(const StoredTensors& stored, const std::string& start) {
  const auto next = stored.lower_bound(start);
  return next != stored.end() && next->first.starts_with(start) ? next->first : "";
}

Outline outline_of(const StoredTensors& stored, const Naming& naming,
                   const Configuration& configuration) {
  const auto has = [&](const std::string& start) {
    return !first_with_start(stored, naming.theirs(start)).empty();
  };
  const auto size = [&](const std::string& tensor, Index axis) {
    const std::string name = naming.theirs(tensor);
    const Shape& shape = find(stored, name).shape;
    if (axis < std::ssize(shape) && shape[axis] >= 1 && shape[axis] <= kLongestAxis)
      return shape[axis];
    fail("tensor ", printable(name), " is ", to_string(shape), ", which fits no ",
         naming.family->name);
  };
  return {has, size, configuration};
}

// How many classes the checkpoint's own last layer has, and how many parts of the features it
// reads.
void read_classifier(const StoredTensors& stored, const Naming& naming, Weights& weights) {
  weights.classes = 0;
  if (naming.classifier.empty()) return;
  const std::string name = naming.classifier + ".weight";
  const Shape& shape = find(stored, name).shape;
  if (shape[0] < 1 || shape[0] > kMostClasses) {
    fail("tensor ", printable(name), " is ", to_string(shape), ", but there must be 1 to ",
         kMostClasses, " classes");
  }
  weights.classes = shape[0];
  while (weights.plain_parts < weights.architecture.most_classified_parts &&
         feature_count(weights) < shape[1]) {
    ++weights.plain_parts;
  }
}

// One of our tensors, and the file's tensors that make it up, one below the other.
struct Wanted {
  std::string name;
  Shape shape;  // as the file has it
  Names parts;
};

void check_part(const StoredTensors& stored, const std::string& name, const Shape& expected) {
  const StoredTensor& part = find(stored, name);
  // timm stores VGG's hidden layers as convolutions over the whole feature map.
  const Shape& shape = part.shape;
  const bool as_convolution =
      shape.size() == 4 && expected == Shape{shape[0], shape[1] * shape[2] * shape[3]};
  if (shape != expected && !as_convolution) {
    fail("tensor ", printable(name), " is ", to_string(shape), ", but should be ",
         to_string(expected));
  }
  if (part.type->name.find('F') == std::string_view::npos) {
    fail("tensor ", printable(name), " holds ", part.type->name, ", not floating-point numbers");
  }
}

// Each is checked as the network asks for it, so that sizes which the file only claims cost
// nothing.
std::vector<Wanted> wanted_tensors(const StoredTensors& stored, const Naming& naming,
                                   const Weights& weights) {
  std::vector<Wanted> all;
  for_each_tensor(weights, [&](const std::string& name, const Shape& shape) {
    Wanted& wanted = all.emplace_back(Wanted{name, shape, naming.parts_of(name)});
    // The positions may be for another size of image.
    if (name == naming.family->positions) wanted.shape[1] = find(stored, wanted.parts[0]).shape[1];
    Shape part_shape = wanted.shape;
    part_shape[0] /= std::ssize(wanted.parts);
    for (const std::string& part : wanted.parts) check_part(stored, part, part_shape);
  });
  return all;
}

Tensor load_part(const StoredTensors& stored, const std::string& name,
                 const std::shared_ptr<const void>& mapping) {
  Tensor tensor = naming_file("tensor " + printable(name),
                              [&] { return load_tensor(stored.at(name), mapping); });
  // BatchNorm takes its square root, which would be a NaN.
  if (name.ends_with("running_var") && std::ranges::min(tensor.values()) <= -1e-5F) {
    fail("tensor ", printable(name), " holds a negative variance");
  }
  return tensor;
}

Tensor load_joined(const StoredTensors& stored, const Wanted& wanted,
                   const std::shared_ptr<const void>& mapping) {
  if (wanted.parts.size() == 1)
    return load_part(stored, wanted.parts[0], mapping).reshaped(wanted.shape);
  std::vector<float> values;
  for (const std::string& name : wanted.parts) {
    const Tensor part = load_part(stored, name, mapping);
    values.reserve(element_count(wanted.shape));
    append(values, part.values());
    part.release_pages();
  }
  return {wanted.shape, std::move(values)};
}

// Resamples a ViT's positions to the grid of patches that our images give.
void fit_positions(Weights& weights, const Resampling& how) {
  for (const auto& [name, shape] : tensor_table(weights)) {
    if (name != weights.family().positions) continue;
    weights.tensors[name] = resample_positions(weights.tensors[name], grid_side(shape[1]), how);
  }
}

// A tensor inside the backbone for which we have no place has an effect that we would miss.
void refuse_unused(const StoredTensors& stored, const std::set<std::string>& used,
                   const Naming& naming) {
  const std::string head = naming.head_module();
  for (const auto& entry : stored) {
    const std::string& name = entry.first;
    if (used.contains(name) || !name.starts_with(naming.prefix)) continue;
    const auto is_inside = [&](const std::string& module) {
      return (name + ".").starts_with(naming.prefix + module + ".");
    };
    if (name.ends_with("num_batches_tracked") || name.starts_with(head)) continue;
    if (std::ranges::any_of(naming.convention.spare, is_inside)) continue;
    const std::string module = name.substr(0, name.find('.', naming.prefix.size())) + ".";
    const auto neighbour = used.lower_bound(module);
    if (neighbour != used.end() && neighbour->starts_with(module)) {
      fail("tensor ", printable(name), " is no part of a ", naming.family->name,
           ", so this is another network");
    }
    warn(concat("ignoring the checkpoint's tensor ", printable(name)));
  }
}

void set_library_defaults(Weights& weights, const Convention& convention) {
  if (convention.mean_and_deviation) {
    weights.mean.fill(*convention.mean_and_deviation);
    weights.deviation = weights.mean;
  }
  weights.layer_norm_epsilon = convention.layer_norm_epsilon.value_or(weights.layer_norm_epsilon);
}

}  // namespace

SafetensorsHeader parse_checkpoint(std::string_view bytes) {
  const auto at = [&](std::size_t offset) { return bytes.substr(std::min(offset, bytes.size())); };
  if (at(8).starts_with('{')) return parse_safetensors(bytes);
  if (bytes.starts_with("PK")) check_zip_checksums(bytes);
  if (bytes.starts_with("PK") || bytes.starts_with('\x80')) return {parse_torch_file(bytes)};
  if (bytes.empty()) fail("the file is empty");
  if (bytes.starts_with("version https://git-lfs"))
    fail("it is a Git LFS pointer: run `git lfs pull`");
  if (at(257).starts_with("ustar")) {
    fail("it is a tar archive: unpack it or, if an early PyTorch wrote it, load and save it again");
  }
  fail("it is neither a safetensors file nor one that torch.save wrote");
}

void refuse_foreign(const StoredTensors& stored, const Naming& naming) {
  for (const auto& [start, meaning] : naming.family->foreign) {
    const std::string name = first_with_start(stored, naming.prefix + start);
    if (!name.empty())
      fail("tensor ", printable(name), " shows ", meaning, ", which we do not compute");
  }
}

Weights import_tensors(const StoredTensors& stored, const Naming& naming,
                       const Configuration& configuration,
                       const std::shared_ptr<const void>& mapping) {
  Weights weights = {naming.family->read(outline_of(stored, naming, configuration))};
  read_classifier(stored, naming, weights);
  set_library_defaults(weights, naming.convention);
  const std::vector<Wanted> wanted = wanted_tensors(stored, naming, weights);
  std::vector<Tensor> loaded(wanted.size());
  parallel_for(std::ssize(wanted),
               [&](Index i) { loaded[i] = load_joined(stored, wanted[i], mapping); });
  std::set<std::string> used;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    weights.tensors[wanted[i].name] = loaded[i];
    used.insert(wanted[i].parts.begin(), wanted[i].parts.end());
  }
  refuse_unused(stored, used, naming);
  fit_positions(weights, naming.convention.resampling);
  return weights;
}

}  // namespace mvtta
