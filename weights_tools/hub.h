// Checkpoints that go by a Hugging Face name, such as timm/resnet50.a1_in1k.
#pragma once

#include <optional>

#include "formats/files.h"

namespace mvtta {

// Whether this reads as OWNER/NAME, and not as a path with a slip in it.
bool is_hub_name(const std::string& source);

// Whether the file is named as timm and transformers name a checkpoint.
bool has_usual_name(const fs::path& file);

// The checkpoint in a folder: one of such a name, or else the only one.
std::optional<fs::path> checkpoint_in(const fs::path& folder);

// The checkpoint file, if Hugging Face's own cache has it.
std::optional<fs::path> find_in_hub_cache(const std::string& name);

// A library that loads a model without its image processor leaves only some of the configuration in
// that cache. This returns `file` if none is missing, and else a link to it in `folder`, beside all
// the configuration that the hub has.
fs::path with_whole_configuration(const std::string& name, const fs::path& file,
                                  const fs::path& folder);

// Downloads the checkpoint from $HF_ENDPOINT or huggingface.co into a folder, with its
// configuration unless it is pinned. Returns the checkpoint file. Fails if $HF_HUB_OFFLINE is true.
fs::path download_from_hub(const std::string& name, const fs::path& folder);

// "timm--resnet50.a1_in1k"
std::string as_file_name(std::string name);

}  // namespace mvtta
