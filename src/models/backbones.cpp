#include "models/backbones.h"

#include <algorithm>
#include <vector>

namespace mvtta {

const PinnedCheckpoint* find_pinned(const std::string& name) {
  static const std::vector<PinnedCheckpoint> pinned = {
      {"timm/resnet50.a1_in1k", 102469840,
       "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
       "767268603ca0cb0bfe326fa87277f19c419566ef"},
      {"microsoft/resnet-50", 102482854,
       "9c6061af1f450bb0847e529fd742aa5066017be379c71bbf5546b198e5b13a1e",
       "34c2154c194f829b11125337b98c8f5f9965ff19"},
      {"timm/vgg16.tv_in1k", 553432986,
       "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
       "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"},
      {"google/vit-base-patch16-224", 346293852,
       "1cea07110a4a47edc51420b2dda6f3b8b58e7256e8f44b4ea6aa9696162ccb5d",
       "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3"},
      {"timm/resnet18.a1_in1k", 46807446,
       "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
       "491b427b45c94c7fb0e78b5474cc919aff584bbf"},
      {"facebook/dinov2-small", 88249960,
       "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
       "ed25f3a31f01632728cabb09d1542f84ab7b0056"},
      {"facebook/dinov2-base", 346345912,
       "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
       "f9e44c814b77203eaa57a6bdbbd535f21ede1415"}};
  const auto found = std::ranges::find(pinned, name, &PinnedCheckpoint::name);
  return found == pinned.end() ? nullptr : &*found;
}

Backbone parse_backbone(const std::string& name) {
  for (const Backbone backbone : kBackbones) {
    if (name == backbone.name) return backbone;
  }
  fail("there is no backbone named ", name);
}

}  // namespace mvtta
