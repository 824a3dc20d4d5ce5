#include "weights_tools/weights_file.h"

#include <doctest/doctest.h>

#include <cmath>
#include <fstream>

#include "formats/safetensors.h"
#include "formats/sha256.h"
#include "models/family.h"
#include "support/files.h"
#include "weights_tools/download.h"
#include "weights_tools/fingerprint.h"

namespace mvtta::test {
namespace {

Weights tiny(Backbone backbone = parse_backbone("resnet50")) {
  return seeded_weights(backbone, true, 0);
}

// Points every cache, and the hub, into a temporary folder.
struct Sandbox : TemporaryFolder {
  Sandbox() {
    setenv("XDG_CACHE_HOME", (path() / "cache").c_str(), 1);
    setenv("HF_HUB_CACHE", (path() / "hub").c_str(), 1);
    setenv("HF_ENDPOINT", ("file://" + path().string() + "/server/").c_str(), 1);
    setenv("HF_HUB_OFFLINE", "0", 1);
  }

  std::string save(const Tensors& tensors, const std::string& name = "file.safetensors") const {
    write_safetensors(path() / name, tensors);
    return path() / name;
  }
};

void overwrite_last_value(const fs::path& file, float value) {
  const auto modified = fs::last_write_time(file);
  std::fstream stream(file, std::ios::in | std::ios::out | std::ios::binary);
  stream.seekp(-4, std::ios::end) << bytes_of<float>({&value, 1}) << std::flush;
  fs::last_write_time(file, modified);
}

TEST_CASE("our own format keeps the tensors, the settings and the hash") {
  const Sandbox box;
  for (const Architecture& architecture : tiny_architectures()) {
    Weights weights = seeded_weights(architecture, 0);
    CHECK(load_weights(box.save(weights.tensors)).hash == hash_weights(weights));
    weights.mean = {0.1F, 1.0F / 3, -2};
    weights.layer_norm_epsilon = 1e-12F;
    save_weights(box.path() / "ours", weights);
    const Weights loaded = load_weights(box.path() / "ours");
    CHECK((loaded.backbone() == architecture.name && loaded.architecture.tiny &&
           loaded.classes == 10));
    CHECK(loaded.mean == weights.mean);
    CHECK(loaded.hash == hash_weights(weights));
    CHECK(loaded.hash != hash_weights(seeded_weights(architecture, 0)));
  }
  save_weights(box.path() / "ours", tiny(parse_backbone("vit_b16")));
  CHECK(fails_with("for vit_b16, not vgg16",
                   [&] { load_weights(box.path() / "ours", parse_backbone("vgg16")); }));
  overwrite_last_value(box.path() / "ours", 7);
  CHECK(fails_with("damaged", [&] { load_weights(box.path() / "ours"); }));
}

TEST_CASE("a file of format version 1 opens, with the hash that models of that time recorded") {
  const Weights weights = load_weights(fixture("weights_tools/files/version-1.safetensors"));
  CHECK(weights.hash == "baffc4f9208b5baf0d263dec7d1808492f647037b7b838835140ba802fd71f5f");
}

TEST_CASE("a tensor that is missing, misshapen, foreign or not finite is reported by name") {
  const Sandbox box;
  const auto refused = [&](const std::string& name, const Tensor& tensor,
                           const std::string& cause) {
    Tensors tensors = tiny().tensors;
    tensors[name] = tensor;
    if (tensor.empty()) tensors.erase(name);
    return fails_with(concat("file.safetensors: tensor ", name, ' ', cause),
                      [&] { load_weights(box.save(tensors)); });
  };
  CHECK(refused("layer2.0.bn1.running_var", {}, "is missing"));
  CHECK(refused("bn1.bias", Tensor::filled({5}, 0), "is [5], but should be [4]"));
  CHECK(refused("layer3.6.conv1.weight", Tensor::filled({1}, 0), "is no part of a ResNet"));
  CHECK(refused("bn1.bias", Tensor::filled({4}, NAN), "holds a NaN"));
  CHECK(refused("bn1.running_var", Tensor::filled({4}, -1), "holds a negative variance"));
}

TEST_CASE("a stage or a block that is missing in the middle is not taken for a smaller network") {
  const Sandbox box;
  const auto refused = [&](const char* backbone, const std::string& module, const char* cause) {
    Tensors tensors = seeded_weights(find_architecture(backbone, kTiny), 0).tensors;
    std::erase_if(tensors, [&](const auto& entry) { return entry.first.starts_with(module); });
    box.write("config.json", R"({"num_heads": 2})");
    return fails_with(cause, [&] { load_weights(box.save(tensors)); });
  };
  CHECK(refused("resnet18", "layer3.", "layer3.0.conv2.weight is missing"));
  CHECK(refused("resnet18", "layer2.1.conv1.", "layer2.1.conv1.weight is missing"));
  CHECK(refused("vgg16", "features.12.", "features.13.weight is missing"));
  CHECK(refused("dinov2_s", "encoder.layers.encoder_layer_2.", "is no part of a ViT"));
  CHECK(refused("dinov2_s", "encoder.layers.encoder_layer_0.ls_", "is no part of a ViT"));
}

TEST_CASE("the heads of attention come from the user, from config.json or from a known size") {
  const Sandbox box;
  Tensors tensors = tiny(parse_backbone("vit_b16")).tensors;
  CHECK(load_weights(box.save(tensors)).architecture.heads == 3);
  tensors["encoder.pos_embedding"] = Tensor::filled({1, 197, 24}, 0);
  const std::string file = box.save(tensors);
  CHECK(fails_with("how many heads", [&] { load_weights(file); }));
  const Weights two = load_weights(file, {}, "", 2);
  CHECK((two.backbone() == "custom_vit" && two.image_size() == 224));

  const auto heads_under = [&](const char* config) {
    box.write("config.json", config);
    return load_weights(file).architecture.heads;
  };
  CHECK(heads_under(
            R"({"architecture": "vit_small_patch16_224", "model_args": {"embed_dim": 24}})") == 6);
  CHECK(fails_with("how many heads",
                   [&] { heads_under(R"({"architecture": "vit_small_patch16_224"})"); }));
  CHECK(fails_with("a network with 48",
                   [&] { heads_under(R"({"model_type": "vit", "hidden_size": 48})"); }));
  CHECK(heads_under(R"({"model_type": "vit", "num_attention_heads": 4})") == 4);
  CHECK(load_weights(file).hash != two.hash);

  save_weights(box.path() / "ours", two);
  CHECK(load_weights(box.path() / "ours").hash == two.hash);
  CHECK(fails_with("2 heads of attention, not 3",
                   [&] { load_weights(box.path() / "ours", {}, "", 3); }));
}

TEST_CASE("every backbone is a member of a family, with a tiny form and a pinned checkpoint") {
  for (const Backbone backbone : kBackbones) {
    CHECK(!find_architecture(backbone.name).tiny);
    CHECK(find_architecture(backbone.name, kTiny).tiny);
    CHECK(find_pinned(default_checkpoint(backbone)) != nullptr);
  }
}

TEST_CASE("a classifier may be absent or a Sequential, and only one linear layer gives classes") {
  const Sandbox box;
  for (const Backbone backbone : kBackbones) {
    const Weights whole = tiny(backbone);
    const std::string& head = whole.family().classifier;
    Weights bare = whole;
    const Tensor weight = bare.tensors.extract(head + ".weight").mapped();
    const Tensor bias = bare.tensors.extract(head + ".bias").mapped();
    const auto with_layers = [&](const std::vector<std::string>& layers) {
      Tensors tensors = bare.tensors;
      for (const std::string& layer : layers) {
        tensors[concat(head, layer, ".weight")] = weight;
        tensors[concat(head, layer, ".bias")] = bias;
      }
      return load_weights(box.save(tensors));
    };
    CHECK(with_layers({".1"}).hash == hash_weights(whole));
    for (const Weights& weights : {with_layers({}), with_layers({".0", ".2"})}) {
      CHECK((weights.classes == 0 && weights.hash == hash_weights(bare)));
      CHECK(feature_count(weights) == weight.shape()[1]);
      save_weights(box.path() / "ours", weights);
      CHECK(load_weights(box.path() / "ours").hash == weights.hash);
    }
  }
}

TEST_CASE(
    "a config.json that describes another network is refused, by whatever way it is reached") {
  const Sandbox box;
  const std::string remote = "server/lab/net/resolve/main/";
  const auto refused = [&](const char* backbone, const std::string& config, const char* cause) {
    const fs::path file =
        box.save(tiny(parse_backbone(backbone)).tensors, remote + "model.safetensors");
    box.write(remote + "config.json", config);
    for (const fs::path& source : {file, file.parent_path(), fs::path("lab/net")}) {
      CHECK(fails_with(cause, [&] { load_weights(source); }));
    }
  };
  refused("resnet50", R"({"architecture": "resnetblur50"})", "architecture is \"resnetblur50\"");
  refused("resnet50", R"({"global_pool": "max"})", "global_pool is \"max\"");
  refused("resnet50", R"({"model_args": {"output_stride": 8}})", "output_stride");
  refused("resnet50", R"({"model_args": {"aa_layer": "blur"}})", "no such setting");
  refused("resnet50", R"({"downsample_in_bottleneck": true})", "downsample_in_bottleneck");
  refused("resnet50", R"({"architecture": "resnet50", "mean": 0.5, "std": 0.5})", "mean and std");
  refused("vgg16", R"({"model_args": {"act_layer": "silu"}})", "act_layer");
  refused("vit_b16", R"({"model_args": {"num_heads": 5}})", "5 heads");
  refused("vit_b16", R"({"model_type": "vit_mae"})", "model_type");
  refused("vit_b16", R"({"architectures": ["MeanPooledViT"]})", "architectures");

  box.save(tiny().tensors, "runs/last.pth");
  const std::string best = box.save(tiny().tensors, "runs/best.pth");
  box.write("runs/config.json", R"({"architecture": "resnetblur50"})");
  CHECK(fails_with("resnetblur50", [&] { load_weights(best); }));
  box.write("runs/config.json", R"({"architecture": "ResNet-50", "lr": 0.1, "model_args":
      {"global_pool": "avg", "drop_path_rate": 0.1, "aa_layer": null}})");
  CHECK(load_weights(best).hash == hash_weights(tiny()));
  box.write("runs/preprocessor_config.json", R"({"rescale_factor": 1})");
  CHECK(fails_with("rescale_factor", [&] { load_weights(best); }));

  box.save(tiny().tensors, "hub/models--timm--resnetblur50.bt/snapshots/a/model.safetensors");
  CHECK(fails_with("another network", [] { load_weights("timm/resnetblur50.bt"); }));
}

TEST_CASE("a failure to map cached weights is not taken for damage, and damage deletes nothing") {
  const Sandbox box;
  const fs::path cached = box.path() / "cache/mvtta/weights/lab--net.safetensors";
  fs::create_directories(cached);  // Like a lack of memory, this fails before any byte is read.
  CHECK(fails_with("not a plain file", [] { load_weights("lab/net"); }));
  CHECK(fs::remove(cached));
  write_file(cached, "damaged");
  CHECK(fails_with("no such model on the server", [] { load_weights("lab/net"); }));
  CHECK(fs::exists(cached));
}

TEST_CASE("of several networks in one file, one must be chosen") {
  const Sandbox box;
  Tensors both;
  for (const auto& [name, tensor] : tiny().tensors) both["student.module." + name] = tensor;
  for (const auto& [name, tensor] : tiny().tensors) both["teacher." + name] = tensor;
  both["teacher.fc.bias"] = Tensor::filled({10}, 1);
  const std::string file = box.save(both);
  CHECK(fails_with("(student.*, teacher.*)", [&] { load_weights(file); }));
  CHECK(load_weights(file, {}, "student").hash == hash_weights(tiny()));
  CHECK(load_weights(file, {}, "teacher.").tensors.at("fc.bias")[0] == 1);
}

TEST_CASE("a large file's hash is remembered, until the file changes in any way") {
  const Sandbox box;
  const Tensors large = {{"x", Tensor::filled({1 << 20}, 1)}};
  const Tensors other = {{"x", Tensor::filled({1}, 2)}};
  const fs::path file = box.save(large);
  CHECK(RememberedHash(file).of(large, "") == hash_tensors(large));
  CHECK(RememberedHash(file).of(other, "") == hash_tensors(large));  // it does not look again
  overwrite_last_value(file, 2);                                     // same size, same mtime
  CHECK(RememberedHash(file).of(other, "") == hash_tensors(other));
}

TEST_CASE("a name is downloaded once, with its settings, and again if the copy is damaged") {
  const Sandbox box;
  CHECK(fails_with("lab/net: there is no such file", [] { load_weights("lab/net"); }));
  box.save(tiny().tensors, "server/lab/net/resolve/main/model.safetensors");
  box.write("server/lab/net/resolve/main/config.json",
            R"({"pretrained_cfg": {"mean": [0, 0.25, 1], "std": 2}})");
  const Weights first = load_weights("lab/net");
  CHECK(first.mean[1] == 0.25);
  const std::string hash = first.hash;
  overwrite_last_value(box.path() / "cache/mvtta/weights/lab--net.safetensors", 7);
  CHECK(load_weights("lab/net").hash == hash);
  fs::remove_all(box.path() / "server");
  CHECK(load_weights("lab/net").hash == hash);
}

TEST_CASE("Hugging Face's cache is used, unless it fails the pin") {
  const Sandbox box;
  box.save(tiny(parse_backbone("vgg16")).tensors,
           "hub/models--lab--net/snapshots/a/model.safetensors");
  box.save(tiny().tensors, "hub/models--lab--net/snapshots/b/model.safetensors");
  box.write("hub/models--lab--net/refs/main", "b");
  CHECK(load_weights("lab/net").hash == hash_weights(tiny()));

  box.save(tiny().tensors, "hub/models--timm--resnet50.a1_in1k/snapshots/a/model.safetensors");
  box.save(tiny().tensors, "server/timm/resnet50.a1_in1k/resolve/main/model.safetensors");
  CHECK(fails_with("pinned SHA-256", [] { load_weights(""); }));
}

TEST_CASE("configuration that Hugging Face's cache lacks is fetched, and a guess is never kept") {
  const Sandbox box;
  const fs::path file =
      box.save(tiny().tensors, "hub/models--lab--net/snapshots/a/model.safetensors");
  box.write("hub/models--lab--net/snapshots/a/config.json", R"({"id2label": {"0": "cup"}})");
  box.write("server/lab/net/resolve/main/preprocessor_config.json",
            R"({"image_mean": 0.25, "image_std": 2})");
  setenv("HF_HUB_OFFLINE", "1", 1);
  CHECK(load_weights("lab/net").mean == tiny().mean);
  setenv("HF_HUB_OFFLINE", "0", 1);
  const Weights weights = load_weights("lab/net");
  CHECK(weights.mean[0] == 0.25);
  CHECK(weights.class_names == Names{"cup"});
  CHECK(fs::exists(file));
}

TEST_CASE("class names that may have been lost are not taken for none") {
  const Sandbox box;
  const std::string best = box.save(tiny().tensors, "run/best.safetensors");
  CHECK(!load_weights(best).may_have_other_names);
  save_weights(box.path() / "ours", load_weights(best));
  CHECK(!load_weights(box.path() / "ours").may_have_other_names);

  box.save(tiny().tensors, "run/last.safetensors");
  box.write("run/config.json", R"({"id2label": {"0": "cup"}})");
  save_weights(box.path() / "ours", load_weights(best));  // without names, as 0.1.0 wrote all files
  CHECK(load_weights(box.path() / "ours").may_have_other_names);
}

TEST_CASE("a pinned download goes on from its first part, or starts again if that was wrong") {
  const Sandbox box;
  const Pin pin = {10, sha256("0123456789")};
  const fs::path file = box.path() / "file";
  box.write("file.partial", "0123");
  CHECK(download("file://" + box.write("source", "????456789").string(), file, pin) ==
        HttpStatus::kOk);
  CHECK(read_file(file) == "0123456789");
  box.write("again.partial", "????");
  CHECK(download("file://" + file.string(), box.path() / "again", pin) == HttpStatus::kOk);
  CHECK(read_file(box.path() / "again") == "0123456789");
}

TEST_CASE("a mistyped path is not taken for a name") {
  CHECK(fails_with("give --backbone resnet18", [] { load_weights("resnet18"); }));
  const Sandbox box;
  for (const char* path : {"runs/best.pth", "./best", "/best", "a/b/c", "best"}) {
    CHECK(fails_with("cannot read: No such file", [&] { load_weights(path); }));
  }
}

}  // namespace
}  // namespace mvtta::test
