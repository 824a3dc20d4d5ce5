// Refuses a checkpoint whose config.json describes another network than the one that we compute.
// Tensors cannot show that: blur pooling or another activation leaves all their shapes alone.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "models/family.h"

namespace mvtta {

// For a config.json of timm or transformers. Returns its settings.
Configuration check_network(const nlohmann::json& config, const Family& family);

// For a preprocessor_config.json of transformers.
void check_preprocessor(const nlohmann::json& config);

// For a Hugging Face name. timm's repositories are called after their architecture, and timm
// leaves no config.json in its cache.
void check_hub_name(const std::string& name, const Family& family);

}  // namespace mvtta
