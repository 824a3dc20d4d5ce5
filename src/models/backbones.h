// The table of backbones: the networks that `--backbone` names, each with its default checkpoint.
// `--weights` takes any other member of their families too.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "core/error.h"
#include "core/index.h"

namespace mvtta {

struct Backbone {
  std::string_view name;        // that of a member of a family
  std::string_view checkpoint;  // its Hugging Face name

  bool operator==(const Backbone&) const = default;
};

// The first is the default.
inline constexpr std::array kBackbones = {
    Backbone{"resnet50", "timm/resnet50.a1_in1k"},
    Backbone{"vgg16", "timm/vgg16.tv_in1k"},
    Backbone{"vit_b16", "google/vit-base-patch16-224"},
    Backbone{"resnet18", "timm/resnet18.a1_in1k"},
    Backbone{"dinov2_s", "facebook/dinov2-small"},
    Backbone{"dinov2_b", "facebook/dinov2-base"},
};

// A Hugging Face repository whose model.safetensors we have checked.
struct PinnedCheckpoint {
  std::string name;
  Index bytes;
  std::string sha256;
  std::string commit;  // one that holds this file; if empty, only the main branch is asked
};

// Null unless the name is one that we have checked, as every default checkpoint is.
const PinnedCheckpoint* find_pinned(const std::string& name);

inline std::string to_string(Backbone backbone) { return std::string(backbone.name); }

Backbone parse_backbone(const std::string& name);

}  // namespace mvtta
