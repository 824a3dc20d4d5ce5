// From the bytes of a checkpoint to a backbone's tensors.
#pragma once

#include "formats/safetensors.h"
#include "weights_tools/naming.h"

namespace mvtta {

// The tensors of a safetensors or PyTorch file, whichever its content says that it is.
SafetensorsHeader parse_checkpoint(std::string_view bytes);

// Refuses a checkpoint that has a tensor of one of the family's relatives, and says what that is.
void refuse_foreign(const StoredTensors& stored, const Naming& naming);

// The backbone's sizes, and its tensors under our names, as float32, in place wherever `mapping`
// allows. A tensor that is missing, misshapen or foreign to the backbone is reported by the file's
// name for it. A head that is not one linear layer is left out, and the weights then have no
// classes. Mean, deviation and epsilon are the library's usual ones, and the hash is left empty.
Weights import_tensors(const StoredTensors& stored, const Naming& naming,
                       const Configuration& configuration,
                       const std::shared_ptr<const void>& mapping);

}  // namespace mvtta
