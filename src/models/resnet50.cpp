// ResNet-50 (He et al., 2016), with each stride on the 3x3 convolution as in torchvision.
#include "core/error.h"
#include "models/architecture.h"

namespace mvtta {
namespace {

// A convolution and its BatchNorm, padded so that only the stride changes the image's size.
Value conv_and_norm(Builder& builder, const std::string& conv, const std::string& norm, Value x,
                    Index channels, Index size, Index stride) {
  return builder.batch_norm(norm, builder.conv(conv, x, channels, {size, stride, size / 2}, false));
}

// A residual block, y = relu(x + F(x)). F narrows to `width` channels (1x1), mixes neighbouring
// pixels (3x3), and widens fourfold (1x1). Where that changes the shape, x is projected to match.
Value bottleneck(Builder& builder, const std::string& name, Value x, Index width, Index stride) {
  Graph& graph = builder.graph;
  Value y = conv_and_norm(builder, name + ".conv1", name + ".bn1", x, width, 1, 1);
  y = layer::relu(graph, y);
  y = conv_and_norm(builder, name + ".conv2", name + ".bn2", y, width, 3, stride);
  y = layer::relu(graph, y);
  y = conv_and_norm(builder, name + ".conv3", name + ".bn3", y, 4 * width, 1, 1);
  if (graph[x].shape != graph[y].shape) {
    const std::string shortcut = name + ".downsample";
    x = conv_and_norm(builder, shortcut + ".0", shortcut + ".1", x, 4 * width, 1, stride);
  }
  return graph.named(layer::relu(graph, layer::add(graph, y, x)), name);
}

Value append_resnet(Builder& builder, Value image, const Weights& weights) {
  Graph& graph = builder.graph;
  const Index width = weights.tiny ? 4 : 64;
  const auto blocks = weights.tiny ? std::array{2, 1, 1, 1} : std::array{3, 4, 6, 3};

  Value x = conv_and_norm(builder, "conv1", "bn1", image, width, 7, 2);  // [n, 112, 112, 64]
  x = graph.named(layer::relu(graph, x), "relu");
  x = graph.named(layer::max_pool(graph, x, {3, 2, 1}), "maxpool");  // [n, 56, 56, 64]
  // Each stage after the first halves the image's sides and doubles the channels.
  for (Index stage = 0; stage < 4; ++stage) {
    for (Index block = 0; block < blocks[stage]; ++block) {
      const Index stride = stage > 0 && block == 0 ? 2 : 1;
      x = bottleneck(builder, concat("layer", stage + 1, ".", block), x, width << stage, stride);
    }
  }
  return graph.named(layer::average_pool(graph, x), "avgpool");  // [n, 7, 7, 2048] to [n, 2048]
}

// nn.Sequential(*list(resnet.children())[:-1]), a common way to drop the classifier.
const Convention kNumbered = {{{"^conv1.", "0."},
                               {"^bn1.", "1."},
                               {"^layer1", "4"},
                               {"^layer2", "5"},
                               {"^layer3", "6"},
                               {"^layer4", "7"}}};

// The names that Hugging Face's transformers gives to the same tensors.
Convention transformers_convention() {
  Convention convention = {.renames = {{"^conv1.", "embedder.embedder.convolution."},
                                       {"^bn1.", "embedder.embedder.normalization."},
                                       {".downsample.0.", ".shortcut.convolution."},
                                       {".downsample.1.", ".shortcut.normalization."},
                                       {"^fc.", "classifier.1."}},
                           .base_model = "resnet."};
  auto& renames = convention.renames;
  for (int i = 0; i < 4; ++i) {
    renames.emplace_back(concat("^layer", i + 1), concat("encoder.stages.", i, ".layers"));
    renames.emplace_back(concat(".conv", i + 1), concat(".layer.", i, ".convolution"));
    renames.emplace_back(concat(".bn", i + 1), concat(".layer.", i, ".normalization"));
  }
  return convention;
}

}  // namespace

extern const Architecture resnet50 = {
    .append = append_resnet,
    .classifier = "fc",
    .last_stage = "layer4.",
    .tiny_last_stage = "layer4.",
    .checkpoints = {{"timm/resnet50.a1_in1k", 102469840,
                     "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
                     "767268603ca0cb0bfe326fa87277f19c419566ef"},
                    {"microsoft/resnet-50", 102482854,
                     "9c6061af1f450bb0847e529fd742aa5066017be379c71bbf5546b198e5b13a1e",
                     "34c2154c194f829b11125337b98c8f5f9965ff19"}},
    // timm has torchvision's names.
    .conventions = {Convention{}, kNumbered, transformers_convention()},
    .settings = {{"architecture",
                  {"resnet50", "tv_resnet50", "ssl_resnet50", "swsl_resnet50",
                   "gluon_resnet50_v1b"}},
                 {"global_pool", {"avg", "fast", "fastavg"}},
                 {"act_layer", {"relu"}},
                 {"norm_layer", {"batchnorm", "batchnorm2d"}},
                 {"output_stride", {"32"}},
                 {"avg_down", {"false"}},
                 {"replace_stem_pool", {"false"}},
                 {"stem_type", {""}},
                 {"stem_width", {"64"}},
                 {"base_width", {"64"}},
                 {"cardinality", {"1"}},
                 // transformers' keys follow timm's.
                 {"model_type", {"resnet", "timm_wrapper"}},
                 {"architectures",
                  {"ResNetForImageClassification", "ResNetModel", "ResNetBackbone",
                   "TimmWrapperForImageClassification", "TimmWrapperModel"}},
                 {"layer_type", {"bottleneck"}},
                 {"hidden_act", {"relu"}},
                 {"downsample_in_bottleneck", {"false"}},
                 {"downsample_in_first_stage", {"false"}}},
};

}  // namespace mvtta
