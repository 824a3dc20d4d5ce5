// ResNet (He et al., 2016), with each stride on the 3x3 convolution as in torchvision.
#include "models/family.h"

namespace mvtta {
namespace {

constexpr Index kMostStages = 6;  // with which a side of 224 has shrunk to 2

struct Stage {
  Index blocks;
  Index width;    // the channels inside a block
  Index outputs;  // the channels between blocks

  bool operator==(const Stage&) const = default;
};

struct Sizes {
  bool bottleneck;  // three convolutions in a block, and not two
  Index stem;       // the channels of the first convolution
  std::vector<Stage> stages;

  bool operator==(const Sizes&) const = default;
};

// ---- The network ----

// A convolution and its BatchNorm, padded so that only the stride changes the image's size.
Value conv_and_norm(Builder& builder, const std::string& conv, const std::string& norm, Value x,
                    Index channels, Index size, Index stride) {
  return builder.batch_norm(norm, builder.conv(conv, x, channels, {size, stride, size / 2}, false));
}

// A residual block, y = relu(x + F(x)). In a basic block, F is two 3x3 convolutions. In a
// bottleneck it narrows the channels (1x1), mixes neighbouring pixels (3x3), and widens them again
// (1x1). Where F changes the shape, x is projected to match.
Value block(Builder& builder, const std::string& name, Value x, bool bottleneck, const Stage& stage,
            Index stride) {
  Graph& graph = builder.graph;
  const auto conv = [&](Index number, Value input, Index channels, Index size, Index step) {
    return conv_and_norm(builder, concat(name, ".conv", number), concat(name, ".bn", number), input,
                         channels, size, step);
  };
  Value y = x;
  if (bottleneck) {
    y = layer::relu(graph, conv(1, y, stage.width, 1, 1));
    y = layer::relu(graph, conv(2, y, stage.width, 3, stride));
    y = conv(3, y, stage.outputs, 1, 1);
  } else {
    y = layer::relu(graph, conv(1, y, stage.width, 3, stride));
    y = conv(2, y, stage.outputs, 3, 1);
  }
  if (stride > 1 || graph[x].channels() != stage.outputs) {
    const std::string shortcut = name + ".downsample";
    x = conv_and_norm(builder, shortcut + ".0", shortcut + ".1", x, stage.outputs, 1, stride);
  }
  return graph.named(layer::relu(graph, layer::add(graph, y, x)), name);
}

// Gives each stage's mean over the image, the last stage's first. The shapes are ResNet-50's.
std::vector<Value> append_resnet(Builder& builder, Value image, const Sizes& sizes) {
  Graph& graph = builder.graph;
  Value x = conv_and_norm(builder, "conv1", "bn1", image, sizes.stem, 7, 2);  // [n, 112, 112, 64]
  x = graph.named(layer::relu(graph, x), "relu");
  x = graph.named(layer::max_pool(graph, x, {3, 2, 1}), "maxpool");  // [n, 56, 56, 64]
  std::vector<Value> means;
  for (Index s = 0; s < std::ssize(sizes.stages); ++s) {
    const Stage& stage = sizes.stages[s];
    for (Index b = 0; b < stage.blocks; ++b) {
      const Index stride = s > 0 && b == 0 ? 2 : 1;  // Each later stage halves the image's sides.
      x = block(builder, concat("layer", s + 1, ".", b), x, sizes.bottleneck, stage, stride);
    }
    means.insert(means.begin(), layer::average_pool(graph, x));
  }
  graph.named(means.front(), "avgpool");  // [n, 7, 7, 2048] to [n, 2048]
  return means;
}

// ---- Its sizes ----

// Four stages, each with twice the channels of the one before.
Sizes doubling(bool bottleneck, Index stem, Index width, Index outputs,
               std::array<Index, 4> blocks) {
  Sizes sizes = {bottleneck, stem};
  for (Index s = 0; s < 4; ++s) sizes.stages.push_back({blocks[s], width << s, outputs << s});
  return sizes;
}

const std::vector<Member<Sizes>> kMembers = {
    {"resnet18", doubling(false, 64, 64, 64, {2, 2, 2, 2})},
    {"resnet34", doubling(false, 64, 64, 64, {3, 4, 6, 3})},
    {"resnet50", doubling(true, 64, 64, 256, {3, 4, 6, 3})},
    {"resnet101", doubling(true, 64, 64, 256, {3, 4, 23, 3})},
    {"resnet152", doubling(true, 64, 64, 256, {3, 8, 36, 3})},
    {"wide_resnet50_2", doubling(true, 64, 128, 256, {3, 4, 6, 3})},
    {"wide_resnet101_2", doubling(true, 64, 128, 256, {3, 4, 23, 3})},
    {"resnet50", doubling(true, 4, 4, 16, {2, 1, 1, 1}), kTiny},
    {"resnet18", doubling(false, 3, 3, 3, {1, 2, 1, 1}), kTiny},
};

Architecture resnet(const Member<Sizes>& member) {
  const auto append = [sizes = member.sizes](Builder& builder, Value image, const Weights&) {
    return append_resnet(builder, image, sizes);
  };
  return {&kResNet, member.name, member.tiny, append,
          concat("layer", member.sizes.stages.size(), ".")};
}

Stage read_stage(const Outline& file, const std::string& name, bool bottleneck) {
  const std::string first = name + ".0.conv";
  if (file.inputs(first + "2") != file.outputs(first + "1")) {
    fail(name, " has grouped convolutions, as ResNeXt does, which we do not compute");
  }
  return {file.count(name + "."), file.outputs(first + "1"),
          file.outputs(first + (bottleneck ? "3" : "2"))};
}

Architecture read_resnet(const Outline& file) {
  Sizes sizes = {file.size("layer1.0.conv1.weight", 2) == 1, file.outputs("conv1")};
  Index stages = kMostStages;  // It counts down, so that a stage which is missing is reported.
  while (stages > 1 && !file.has(concat("layer", stages, "."))) --stages;
  for (Index s = 1; s <= stages; ++s)
    sizes.stages.push_back(read_stage(file, concat("layer", s), sizes.bottleneck));
  return resnet(member_with(sizes, kMembers, "custom_resnet"));
}

// ---- Other libraries' names ----

// nn.Sequential(*list(resnet.children())[:-1]), a common way to drop the classifier.
const Convention kNumbered = {{{"^conv1.", "0."},
                               {"^bn1.", "1."},
                               {"^layer1", "4"},
                               {"^layer2", "5"},
                               {"^layer3", "6"},
                               {"^layer4", "7"}}};

Convention transformers_convention() {
  Convention convention = {.renames = {{"^conv1.", "embedder.embedder.convolution."},
                                       {"^bn1.", "embedder.embedder.normalization."},
                                       {".downsample.0.", ".shortcut.convolution."},
                                       {".downsample.1.", ".shortcut.normalization."},
                                       {"^fc.", "classifier.1."}},
                           .base_model = "resnet."};
  auto& renames = convention.renames;
  for (Index i = 0; i < kMostStages; ++i)
    renames.emplace_back(concat("^layer", i + 1), concat("encoder.stages.", i, ".layers"));
  for (Index i = 0; i < 3; ++i) {
    renames.emplace_back(concat(".conv", i + 1), concat(".layer.", i, ".convolution"));
    renames.emplace_back(concat(".bn", i + 1), concat(".layer.", i, ".normalization"));
  }
  return convention;
}

}  // namespace

const Family kResNet = {
    .name = "ResNet",
    .classifier = "fc",
    .members = architectures(kMembers, resnet),
    .read = read_resnet,
    .landmarks = {"conv1.weight", "bn1.weight", "bn1.running_var", "layer1.0.conv1.weight",
                  "layer1.0.bn1.weight", "layer1.0.conv2.weight", "layer1.0.bn2.weight",
                  "layer2.0.conv1.weight"},
    // timm has torchvision's names.
    .conventions = {Convention{}, kNumbered, transformers_convention()},
    .foreign = {{"conv1.0.", "a stem of three convolutions, as in ResNet-C and ResNet-D"},
                {"layer2.0.downsample.2.", "a shortcut with pooling, as in ResNet-D"},
                {"layer1.0.se.", "squeeze-and-excitation"}},
    .settings = {{"architecture",
                  {"resnet#", "wide_resnet#", "tv_resnet#", "ssl_resnet#", "swsl_resnet#",
                   "gluon_resnet#_v#b"}},
                 {"global_pool", {"avg", "fast", "fastavg"}},
                 {"act_layer", {"relu"}},
                 {"norm_layer", {"batchnorm", "batchnorm2d"}},
                 {"output_stride", {"32"}},
                 {"avg_down", {"false"}},
                 {"replace_stem_pool", {"false"}},
                 {"stem_type", {""}},
                 {"stem_width", {"#"}},
                 {"base_width", {"#"}},
                 {"cardinality", {"1"}},
                 // transformers' keys follow timm's.
                 {"model_type", {"resnet", "timm_wrapper"}},
                 {"architectures",
                  {"ResNetForImageClassification", "ResNetModel", "ResNetBackbone",
                   "TimmWrapperForImageClassification", "TimmWrapperModel"}},
                 {"layer_type", {"bottleneck", "basic"}},
                 {"hidden_act", {"relu"}},
                 {"downsample_in_bottleneck", {"false"}},
                 {"downsample_in_first_stage", {"false"}}},
};

}  // namespace mvtta
