// Checkpoints in, and our own weights file out.
#pragma once

#include <optional>

#include "formats/files.h"
#include "models/weights.h"

namespace mvtta {

// The Hugging Face name of the checkpoint that a backbone has unless the user gives another.
std::string default_checkpoint(Backbone backbone);

// `source` is a safetensors or PyTorch file, a folder that holds one, or a Hugging Face name,
// which is downloaded on its first use. If it is empty, it is the default checkpoint of
// `backbone`, or of the default backbone. Weights of another backbone than the one given are
// refused. `prefix` picks one network from a file that holds several. `heads`, if not 0, is the
// number of heads of attention, which a ViT's tensors do not show.
Weights load_weights(const std::string& source, std::optional<Backbone> backbone = {},
                     const std::string& prefix = "", Index heads = 0);

// Writes our own format atomically. Takes the hash afresh, whatever `weights.hash` says.
void save_weights(const fs::path& path, const Weights& weights);

// The `hash` that these weights have once they are saved and loaded. Reads every tensor.
std::string hash_weights(const Weights& weights);

}  // namespace mvtta
