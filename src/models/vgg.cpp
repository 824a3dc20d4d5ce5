// VGG (Simonyan and Zisserman, 2015). Its own dropout is off, as in any frozen backbone.
#include "models/family.h"

namespace mvtta {
namespace {

constexpr Index kStages = 5;

struct Sizes {
  bool batch_norm;                         // after each convolution
  std::vector<Index> hidden;               // the widths of the two fully connected layers, if any
  std::vector<std::vector<Index>> stages;  // the channels of each convolution in each stage

  bool operator==(const Sizes&) const = default;
};

// torchvision numbers every module in turn, BatchNorm, ReLU and pooling included.
std::string module_name(Index number) { return concat("features.", number); }
Index modules_in_a_layer(const Sizes& sizes) { return sizes.batch_norm ? 3 : 2; }

// ---- The network ----

// Five stages of 3x3 convolutions, each ending in a pooling that halves the image's sides, and then
// two fully connected layers. The second gives the features, [n, 4096], or without them the last
// map does. Each stage's mean over the image follows, the last stage's first.
std::vector<Value> append_vgg(Builder& builder, Value image, const Sizes& sizes) {
  Graph& graph = builder.graph;
  Index modules = 0;
  const auto next_name = [&] { return module_name(modules++); };
  std::vector<Value> parts;
  Value x = image;
  for (const std::vector<Index>& stage : sizes.stages) {
    for (const Index channels : stage) {
      x = builder.conv(next_name(), x, channels, {3, 1, 1}, true);
      if (sizes.batch_norm) x = builder.batch_norm(next_name(), x);
      x = graph.named(layer::relu(graph, x), next_name());
    }
    x = graph.named(layer::max_pool(graph, x, {2, 2, 0}), next_name());
    parts.insert(parts.begin(), layer::average_pool(graph, x));
  }
  x = layer::flatten(graph, x);                           // [n, 7, 7, 512] to [n, 25088]
  for (Index i = 0; i < std::ssize(sizes.hidden); ++i) {  // each a Linear, a ReLU and a Dropout
    x = builder.linear(concat("classifier.", 3 * i), x, sizes.hidden[i]);
    x = graph.named(layer::relu(graph, x), concat("classifier.", 3 * i + 1));
  }
  parts.insert(parts.begin(), x);
  return parts;
}

// ---- Its sizes ----

// The channels double from each stage to the next, but for the last.
Sizes doubling(bool batch_norm, Index width, Index hidden, std::array<Index, kStages> layers) {
  Sizes sizes = {batch_norm, {hidden, hidden}};
  for (Index s = 0; s < kStages; ++s)
    sizes.stages.emplace_back(layers[s], width << std::min<Index>(s, 3));
  return sizes;
}

const std::vector<Member<Sizes>> kMembers = {
    {"vgg11", doubling(false, 64, 4096, {1, 1, 2, 2, 2})},
    {"vgg13", doubling(false, 64, 4096, {2, 2, 2, 2, 2})},
    {"vgg16", doubling(false, 64, 4096, {2, 2, 3, 3, 3})},
    {"vgg19", doubling(false, 64, 4096, {2, 2, 4, 4, 4})},
    {"vgg11_bn", doubling(true, 64, 4096, {1, 1, 2, 2, 2})},
    {"vgg13_bn", doubling(true, 64, 4096, {2, 2, 2, 2, 2})},
    {"vgg16_bn", doubling(true, 64, 4096, {2, 2, 3, 3, 3})},
    {"vgg19_bn", doubling(true, 64, 4096, {2, 2, 4, 4, 4})},
    {"vgg16", doubling(false, 4, 48, {2, 2, 3, 3, 3}), kTiny},
    {"vgg11_bn", doubling(true, 2, 20, {1, 1, 2, 2, 2}), kTiny},
};

Architecture vgg(const Member<Sizes>& member) {
  const Sizes& sizes = member.sizes;
  const auto append = [sizes](Builder& builder, Value image, const Weights&) {
    return append_vgg(builder, image, sizes);
  };
  Index last_stage = 0;
  for (Index s = 0; s + 1 < kStages; ++s)
    last_stage += std::ssize(sizes.stages[s]) * modules_in_a_layer(sizes) + 1;
  return {&kVgg, member.name, member.tiny, append, module_name(last_stage) + "."};
}

// A pooling has no tensors, so it shows as a gap in the numbers of the modules.
Architecture read_vgg(const Outline& file) {
  Sizes sizes = {file.has("features.1.")};
  // Only `model.classifier = nn.Identity()` does without the hidden layers. timm's first one has
  // another name, so it is asked for by itself.
  if (file.has("classifier.") || file.has("classifier.0."))
    sizes.hidden = {file.outputs("classifier.0"), file.outputs("classifier.3")};
  // Without a third layer, a second of another width is likely to give logits, and not features.
  if (!sizes.hidden.empty() && sizes.hidden[0] != sizes.hidden[1] && !file.has("classifier.6.")) {
    fail(
        "its classifier has two layers, where a VGG has three, so classifier.3 may give logits or "
        "features; save it with `model.classifier = nn.Identity()`");
  }
  for (Index number = 0; std::ssize(sizes.stages) < kStages; ++number) {
    std::vector<Index>& stage = sizes.stages.emplace_back();
    do {
      stage.push_back(file.outputs(module_name(number)));
      number += modules_in_a_layer(sizes);
    } while (file.has(module_name(number) + "."));
  }
  Member<Sizes> member = member_with(sizes, kMembers, "custom_vgg");
  // A network as narrow as a tiny one may still be made for whole images, and a last map of 7x7.
  if (member.tiny && file.inputs("classifier.0") == 7 * 7 * sizes.stages.back().back())
    member = {"custom_vgg", sizes};
  return vgg(member);
}

// The names that timm gives to the fully connected layers.
const Convention kTimm = {{{"classifier.0", "pre_logits.fc1"},
                           {"classifier.3", "pre_logits.fc2"},
                           {"classifier.6", "head.fc"}}};

}  // namespace

const Family kVgg = {
    .name = "VGG",
    .classifier = "classifier.6",
    .members = architectures(kMembers, vgg),
    .read = read_vgg,
    .landmarks = {"features.0.weight", "features.0.bias", "classifier.0.weight",
                  "classifier.3.weight"},
    .conventions = {Convention{}, kTimm},
    .settings = {{"architecture", {"vgg#", "vgg#_bn"}},
                 {"global_pool", {"avg", "max"}},  // of a map that has one pixel
                 {"act_layer", {"relu"}},
                 {"hidden_act", {"relu"}},
                 {"output_stride", {"32"}},
                 {"model_type", {"vgg", "vgg#", "vgg#_bn", "timm_wrapper"}}},
    .seeded_gain = 2,  // Each ReLU halves the variance, and no residual makes up for that.
};

}  // namespace mvtta
