#include "weights_tools/weights_file.h"

#include <unistd.h>

#include <algorithm>

#include "core/progress.h"
#include "weights_tools/configuration.h"
#include "weights_tools/fingerprint.h"
#include "weights_tools/hub.h"
#include "weights_tools/import.h"
#include "weights_tools/settings.h"

namespace mvtta {
namespace {

// What the user says of a file, where it does not say so itself.
struct Hints {
  std::string prefix;
  Index heads = 0;
};

// The configuration files in a checkpoint's folder.
struct Beside {
  fs::path folder;
  Names files;
  bool its_own = false;   // They are the checkpoint's.
  bool anothers = false;  // They are another checkpoint's. If neither, they may be of any there.
};

Beside configuration_beside(const fs::path& file) {
  Beside beside = {fs::absolute(file).parent_path()};
  for (const char* name : {"config.json", "preprocessor_config.json"}) {
    if (fs::exists(beside.folder / name)) beside.files.push_back(beside.folder / name);
  }
  if (beside.files.empty()) return beside;
  // Among several checkpoints, the configuration belongs to those that the libraries saved.
  const std::optional<fs::path> owner =
      has_usual_name(file) ? fs::absolute(file) : checkpoint_in(beside.folder);
  beside.its_own = owner == fs::absolute(file);
  beside.anothers = owner && !beside.its_own;
  return beside;
}

// A configuration that may be of any checkpoint in the folder sets nothing, but it must ask for
// nothing strange, and the user hears of what it would have set.
void pass_over_configuration(const fs::path& file, const fs::path& folder, Weights& weights) {
  Weights configured = weights;
  apply_configuration(folder, configured);
  weights.may_have_other_names = !configured.class_names.empty();
  if (hash_with_settings("", configured) == hash_with_settings("", weights)) return;
  warn(concat(
      file.string(),
      ": the configuration beside it gives another mean, std or eps, and is not used, since the "
      "folder holds several checkpoints; move the others away, or set them with `mvtta convert`"));
}

// A checkpoint of PyTorch's, timm's or transformers', with the settings of the files beside it.
Weights import_configured(const fs::path& file, const StoredTensors& stored, const Naming& naming,
                          Index heads, const std::shared_ptr<const void>& mapping) {
  const Beside beside = configuration_beside(file);
  Configuration configuration;
  if (!beside.anothers) configuration = read_configuration(beside.folder, *naming.family);
  if (heads > 0) configuration["num_heads"] = concat(heads);
  Weights weights = import_tensors(stored, naming, configuration, mapping);
  weights.files = beside.files;
  if (beside.its_own && apply_configuration(beside.folder, weights)) return weights;
  if (!beside.its_own && !beside.anothers) pass_over_configuration(file, beside.folder, weights);
  if (naming.convention.mean_varies) {
    const Metadata usual = describe_settings(weights);
    warn(concat(file.string(), ": taking its library's usual mean and std, ", usual.at("mean"),
                " and ", usual.at("std"), "; `mvtta convert` can set others"));
  }
  return weights;
}

// A checkpoint, mapped into memory. Where that fails, the fault is not in the file's content.
struct OpenCheckpoint {
  fs::path path;
  RememberedHash remembered{path};
  MappedFile file = map_file(path);
};

// Fails only for what the checkpoint and its configuration hold.
Weights read_checkpoint(const OpenCheckpoint& opened, const Hints& hints = {}) {
  return naming_file(opened.path, [&] {
    SafetensorsHeader checkpoint = parse_checkpoint(opened.file.bytes);
    const StoredTensors stored = without_wrappers(checkpoint.tensors);
    const Naming naming = recognise_naming(stored, hints.prefix);
    refuse_foreign(stored, naming);
    const bool ours = is_our_format(checkpoint.metadata);
    Weights weights =
        ours ? import_tensors(stored, naming, checkpoint.metadata, opened.file.owner)
             : import_configured(opened.path, stored, naming, hints.heads, opened.file.owner);
    if (ours) apply_metadata(checkpoint.metadata, weights);
    weights.files.insert(weights.files.begin(), opened.path);
    weights.hash =
        hash_with_settings(opened.remembered.of(weights.tensors, naming.prefix), weights);
    if (ours && checkpoint.metadata["hash"] != weights.hash) {
      fail("it does not match the hash that it carries, so it is damaged or was edited");
    }
    return weights;
  });
}

Weights load_file(const fs::path& path, const Hints& hints = {}) {
  return read_checkpoint({path}, hints);
}

// Empty if the file is absent, or if it is damaged, which `damage` then describes.
std::optional<Weights> load_cached(const fs::path& file, std::string& damage) {
  if (!fs::exists(file)) return std::nullopt;
  const OpenCheckpoint opened{file};
  try {
    return read_checkpoint(opened);
  } catch (const Error& error) {
    damage = error.what();
    return std::nullopt;
  }
}

// A download that turns out to be of no use is not kept.
Weights load_download(const std::string& name, const fs::path& folder) {
  const fs::path file = naming_file(name, [&] { return download_from_hub(name, folder); });
  const OpenCheckpoint opened{file};
  try {
    return read_checkpoint(opened);
  } catch (const Error& error) {
    fs::remove_all(folder);
    const std::string message = error.what();
    fail(name, message.starts_with(file.string()) ? message.substr(file.string().size())
                                                  : ": " + message);
  }
}

// What is kept is our own format. Unlike some published files, all of that maps in place.
// A cached file is never deleted. If it is damaged, it is replaced once a good one is at hand.
Weights load_by_name(const std::string& name) {
  const fs::path folder = user_cache_folder() / "weights";
  const auto path = [&](const char* ending) { return folder / (as_file_name(name) + ending); };
  const fs::path converted = path(".safetensors");
  std::string damage;
  if (auto weights = load_cached(converted, damage)) return std::move(*weights);
  if (!damage.empty()) warn(damage + "; fetching it again");

  const std::optional<fs::path> file = find_in_hub_cache(name);
  std::error_code read_only;
  fs::create_directories(folder, read_only);
  if (file && access(folder.c_str(), W_OK) != 0) return load_file(*file);

  const FileLock one_at_a_time(path(".lock"));
  // Another process may have fetched it while this one waited.
  if (auto weights = load_cached(converted, damage)) return std::move(*weights);
  const fs::path work = path(".download");
  std::optional<fs::path> whole;
  try {
    if (file) whole = with_whole_configuration(name, *file, work);
  } catch (const Error& error) {  // What is guessed is not kept.
    fs::remove_all(work);
    warn(concat(name,
                ": Hugging Face's cache may lack part of its configuration, so its library's usual "
                "mean and std stand in: ",
                error.what()));
    return load_file(*file);
  }
  save_weights(work / "converted", whole ? load_file(*whole) : load_download(name, work));
  fs::rename(work / "converted", converted);
  fs::remove_all(work);
  Weights weights = load_file(converted);
  if (file) weights.files.push_back(*file);
  return weights;
}

Weights load_source(const std::string& source, const Hints& hints) {
  if (fs::is_directory(source)) {
    const std::optional<fs::path> file = checkpoint_in(source);
    if (!file) fail(source, ": the folder holds no checkpoint, or several: name the file");
    return load_file(*file, hints);
  }
  if (!fs::exists(source) && std::ranges::count(kBackbones, source, &Backbone::name) > 0) {
    fail(source, ": there is no such file; for that backbone's default weights, give --backbone ",
         source);
  }
  if (fs::exists(source) || !is_hub_name(source)) return load_file(source, hints);
  Weights weights = load_by_name(source);
  naming_file(source, [&] { check_hub_name(source, weights.family()); });
  return weights;
}

}  // namespace

std::string default_checkpoint(Backbone backbone) { return std::string(backbone.checkpoint); }

Weights load_weights(const std::string& source, std::optional<Backbone> backbone,
                     const std::string& prefix, Index heads) {
  if (source.empty()) return load_by_name(default_checkpoint(backbone.value_or(kBackbones[0])));
  Weights weights = load_source(source, {prefix, heads});
  if (backbone && weights.backbone() != backbone->name) {
    fail(source, ": these weights are for ", weights.backbone(), ", not ", backbone->name);
  }
  if (heads > 0 && weights.architecture.heads != heads) {
    fail(source, ": this ", weights.backbone(), " has ", weights.architecture.heads,
         " heads of attention, not ", heads);
  }
  return weights;
}

void save_weights(const fs::path& path, const Weights& weights) {
  Metadata metadata = describe_settings(weights);
  metadata["hash"] = hash_weights(weights);
  write_safetensors(path, weights.tensors, metadata);
}

std::string hash_weights(const Weights& weights) {
  return hash_with_settings(hash_tensors(weights.tensors), weights);
}

}  // namespace mvtta
