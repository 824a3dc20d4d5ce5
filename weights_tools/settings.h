// What travels with the tensors: mean, deviation, LayerNorm's epsilon and the heads of attention.
#pragma once

#include "formats/safetensors.h"
#include "models/family.h"

namespace mvtta {

// The metadata of our own format, the hash aside.
Metadata describe_settings(const Weights& weights);

// Whether the metadata is that of our own format. Fails if that is of a later version.
bool is_our_format(const Metadata& metadata);

// Takes the settings from a file in our own format.
void apply_metadata(const Metadata& metadata, Weights& weights);

// What the folder's config.json, if it has one, says of the network. It refuses a network that
// differs from the family's in more than its tensors show.
Configuration read_configuration(const fs::path& folder, const Family& family);

// Takes the settings from the config.json and preprocessor_config.json that timm and transformers
// save. Returns whether they gave a mean.
bool apply_configuration(const fs::path& folder, Weights& weights);

}  // namespace mvtta
