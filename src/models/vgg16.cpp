// VGG-16 (Simonyan and Zisserman, 2015). Its own dropout is off, as in any frozen backbone.
#include "core/error.h"
#include "models/architecture.h"

namespace mvtta {
namespace {

// Five stages of 3x3 convolutions, each ending in a pooling that halves the image's sides, and then
// two fully connected layers. The second gives the features, [n, 4096].
Value append_vgg(Builder& builder, Value image, const Weights& weights) {
  Graph& graph = builder.graph;
  const Index width = weights.tiny ? 4 : 64;
  const Index hidden = weights.tiny ? 48 : 4096;
  constexpr std::array kConvolutions = {2, 2, 3, 3, 3};  // in each stage
  constexpr std::array kWidening = {1, 2, 4, 8, 8};

  // torchvision numbers every module in turn, ReLU and pooling included.
  Index modules = 0;
  const auto next_name = [&] { return concat("features.", modules++); };
  Value x = image;
  for (Index stage = 0; stage < 5; ++stage) {
    for (Index i = 0; i < kConvolutions[stage]; ++i) {
      x = builder.conv(next_name(), x, width * kWidening[stage], {3, 1, 1}, true);
      x = graph.named(layer::relu(graph, x), next_name());
    }
    x = graph.named(layer::max_pool(graph, x, {2, 2, 0}), next_name());
  }
  x = layer::flatten(graph, x);  // [n, 7, 7, 512] to [n, 25088]
  x = graph.named(layer::relu(graph, builder.linear("classifier.0", x, hidden)), "classifier.1");
  return graph.named(layer::relu(graph, builder.linear("classifier.3", x, hidden)), "classifier.4");
}

// The names that timm gives to the fully connected layers.
const Convention kTimm = {{{"classifier.0", "pre_logits.fc1"},
                           {"classifier.3", "pre_logits.fc2"},
                           {"classifier.6", "head.fc"}}};

}  // namespace

extern const Architecture vgg16 = {
    .append = append_vgg,
    .classifier = "classifier.6",
    .last_stage = "features.24.",
    .tiny_last_stage = "features.24.",
    .checkpoints = {{"timm/vgg16.tv_in1k", 553432986,
                     "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
                     "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"}},
    .conventions = {Convention{}, kTimm},
    .settings = {{"architecture", {"vgg16"}},
                 {"global_pool", {"avg", "max"}},  // of a map that has one pixel
                 {"act_layer", {"relu"}},
                 {"hidden_act", {"relu"}},
                 {"output_stride", {"32"}},
                 {"model_type", {"vgg", "vgg16", "timm_wrapper"}}},
    .seeded_gain = 2,  // Each ReLU halves the variance, and no residual makes up for that.
};

}  // namespace mvtta
