// The ViT family: its sizes, how they are read from a checkpoint, and what each library calls its
// tensors.
#include <charconv>

#include "core/progress.h"
#include "models/family.h"
#include "models/vit.h"

namespace mvtta {
namespace {

// Attention's memory grows with the square of the tokens, and a patch of 4 already gives 3,137.
constexpr Index kSmallestPatch = 4;
constexpr Index kImageSide = 224;
constexpr bool kLayerScale = true;

// ---- Sizes ----

// The patch, the width, the MLP's width, the blocks and the heads.
const std::vector<Member<VitSizes>> kMembers = {
    {"vit_ti16", {16, 192, 768, 12, 3}},
    {"vit_s8", {8, 384, 1536, 12, 6}},
    {"vit_s16", {16, 384, 1536, 12, 6}},
    {"vit_s32", {32, 384, 1536, 12, 6}},
    {"vit_b8", {8, 768, 3072, 12, 12}},
    {"vit_b16", {16, 768, 3072, 12, 12}},
    {"vit_b32", {32, 768, 3072, 12, 12}},
    {"vit_l14", {14, 1024, 4096, 24, 16}},
    {"vit_l16", {16, 1024, 4096, 24, 16}},
    {"vit_l32", {32, 1024, 4096, 24, 16}},
    {"vit_h14", {14, 1280, 5120, 32, 16}},
    {"dinov2_s", {14, 384, 1536, 12, 6, kLayerScale}},
    {"dinov2_b", {14, 768, 3072, 12, 12, kLayerScale}},
    {"dinov2_l", {14, 1024, 4096, 24, 16, kLayerScale}},
    {"vit_b16", {16, 24, 96, 2, 3}, kTiny},
    {"dinov2_s", {14, 16, 40, 5, 2, kLayerScale}, kTiny},
    {"dinov2_b", {14, 16, 40, 1, 1, kLayerScale}, kTiny},
};

// timm's config.json leaves the heads out, since a word in the architecture's name implies them.
// The first that fits is taken, so vit_base_patch16_plus_240 has the heads of "plus".
struct TimmSize {
  const char* word;
  Index width;
  Index heads;
};
constexpr std::array<TimmSize, 9> kTimmSizes = {{{"plus", 896, 14},
                                                 {"tiny", 192, 3},
                                                 {"small", 384, 6},
                                                 {"base", 768, 12},
                                                 {"large", 1024, 16},
                                                 {"huge", 1280, 16},
                                                 {"giant", 1408, 16},
                                                 {"gigantic", 1664, 16},
                                                 {"test", 64, 2}}};

Architecture vit(const Member<VitSizes>& member) {
  const VitSizes sizes = member.sizes;
  const auto append = [sizes](Builder& builder, Value image, const Weights& weights) {
    return append_vit(builder, image, sizes, weights);
  };
  return {.family = &kVit,
          .name = member.name,
          .tiny = member.tiny,
          .append = append,
          .last_stage = concat(kVitBlock, sizes.blocks - 1, "."),
          .heads = sizes.heads,
          // DINOv2's classifiers read the mean patch token after the class token.
          .most_classified_parts = sizes.layer_scale ? 2 : 1};
}

// timm's setting or transformers', whichever the configuration has.
std::optional<Index> setting(const Outline& file, const Names& keys) {
  for (const std::string& key : keys) {
    if (!file.configuration.contains(key)) continue;
    const std::string& text = file.configuration.at(key);
    Index number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    if (number < 1) fail("its ", key, " is not a positive number");
    return number;
  }
  return std::nullopt;
}

std::optional<Index> configured_heads(const Outline& file, Index width) {
  // A config.json that neither library wrote may mean something else by these words.
  const bool from_library =
      file.configuration.contains("architecture") || file.configuration.contains("model_type");
  const auto given_width =
      from_library ? setting(file, {"embed_dim", "hidden_size"}) : std::nullopt;
  if (given_width.value_or(width) != width) {
    fail("its tokens have ", width, " channels, but config.json describes a network with ",
         *given_width);
  }
  if (const auto heads = setting(file, {"num_heads", "num_attention_heads"})) return heads;
  const auto name = file.configuration.find("architecture");
  for (const TimmSize& size : kTimmSizes) {
    const bool named = name != file.configuration.end() &&
                       name->second.find(concat(size.word, '_')) != std::string::npos;
    if (named && (given_width || size.width == width)) return size.heads;
  }
  return std::nullopt;
}

// Where nothing says how many heads there are, only a published size can tell.
Index published_heads(VitSizes sizes, const std::vector<Member<VitSizes>>& members) {
  for (const Member<VitSizes>& member : members) {
    sizes.heads = member.sizes.heads;
    if (sizes != member.sizes) continue;
    if (member.name == "vit_s16") {
      warn(
          "taking ViT-S/16 to have its usual 6 heads of attention; MoCo v3's has 12, which "
          "`mvtta convert --heads` can set");
    }
    return sizes.heads;
  }
  fail(
      "its tensors do not show how many heads of attention it has, and its size is no published "
      "one: put its config.json beside it, or use `mvtta convert --heads`");
}

void refuse_relatives(const Outline& file, const VitSizes& sizes) {
  if (file.inputs(concat(kVitBlock, "0.mlp.3")) != sizes.hidden)
    fail("its MLP is gated, as with SwiGLU, which we do not compute");
  if (sizes.patch < kSmallestPatch || sizes.patch > kImageSide) {
    fail("its patches have a side of ", sizes.patch, ", but must have ", kSmallestPatch, " to ",
         kImageSide);
  }
  const auto pads = file.configuration.find("dynamic_img_pad");
  if (pads != file.configuration.end() && pads->second == "true" && kImageSide % sizes.patch != 0)
    fail("dynamic_img_pad is on, but we do not pad an image to whole patches");
  if (const Index tokens = file.size(kVit.positions, 1); grid_side(tokens) == 0) {
    fail("its ", tokens,
         " position embeddings are not one for the class token and a square of "
         "patches, so this is another network");
  }
}

Architecture read_vit(const Outline& file) {
  const std::string first = concat(kVitBlock, "0.");
  VitSizes sizes = {.patch = file.size("conv_proj.weight", 2),
                    .width = file.outputs("conv_proj"),
                    .hidden = file.outputs(first + "mlp.0"),
                    .blocks = file.count(kVitBlock),
                    .layer_scale = file.has(first + "ls_1."),
                    .qkv_bias = file.has(first + "self_attention.in_proj_bias")};
  refuse_relatives(file, sizes);
  // The tiny networks see 4x4 patches. One of their width with another grid is for whole images.
  std::vector<Member<VitSizes>> members = kMembers;
  if (grid_side(file.size(kVit.positions, 1)) != 4)
    std::erase_if(members, [](const auto& member) { return member.tiny; });

  const std::optional<Index> heads = configured_heads(file, sizes.width);
  sizes.heads = heads ? *heads : published_heads(sizes, members);
  if (sizes.width % sizes.heads != 0)
    fail(sizes.heads, " heads of attention cannot share ", sizes.width, " channels evenly");
  return vit(member_with(sizes, members, "custom_vit"));
}

// ---- Each library's names ----

const Convention kTorchvision = {.resampling = {.align_corners = true}};

// torchvision's published files are older than the names mlp.0 and mlp.3.
const Convention kPublished = {.renames = {{"mlp.0", "mlp.linear_1"}, {"mlp.3", "mlp.linear_2"}},
                               .resampling = kTorchvision.resampling};

const Convention kTimm = {.renames = {{"conv_proj", "patch_embed.proj"},
                                      {"class_token", "cls_token"},
                                      {"encoder.pos_embedding", "pos_embed"},
                                      {kVitBlock, "blocks."},
                                      {"ln_", "norm"},
                                      {".ls_", ".ls"},
                                      {"self_attention.in_proj_", "attn.qkv."},
                                      {"self_attention.out_proj", "attn.proj"},
                                      {"mlp.0", "mlp.fc1"},
                                      {"mlp.3", "mlp.fc2"},
                                      {"encoder.ln", "norm"},
                                      {"heads.head", "head"}},
                          .mean_and_deviation = 0.5F,
                          .mean_varies = true,
                          .resampling = {.antialias = true}};

// DINOv2 was trained with ImageNet's mean.
const Convention kTimmDinov2 = {.renames = kTimm.renames,
                                .marks = {"blocks.0.ls1.gamma"},
                                .mean_varies = true,
                                .resampling = kTimm.resampling};

// The files of DINOv2's authors have timm's names, and a mask token, which timm drops.
const Convention kAuthorsDinov2 = {.renames = kTimm.renames,
                                   .marks = {"blocks.0.ls1.gamma", "mask_token"},
                                   .spare = {"mask_token"},
                                   .resampling = {.offset = 0.1}};

// transformers keeps query, key and value apart, and renamed its modules in version 5.
Convention transformers_shared(int version) {
  const bool old = version < 5;
  return {
      .renames = {{"conv_proj", "embeddings.patch_embeddings.projection"},
                  {"class_token", "embeddings.cls_token"},
                  {"encoder.pos_embedding", "embeddings.position_embeddings"},
                  {"self_attention.in_proj_",
                   old ? "attention.attention.query." : "attention.q_proj."},
                  {"self_attention.out_proj", old ? "attention.output.dense" : "attention.o_proj"},
                  {"encoder.ln", "layernorm"},
                  {"heads.head", "classifier"}},
      .stacked = old ? Names{"query", "key", "value"} : Names{"q_proj", "k_proj", "v_proj"},
      .spare = {"pooler", "embeddings.mask_token"}};
}

Convention transformers_vit(int version) {
  const bool old = version < 5;
  Convention convention = transformers_shared(version);
  convention.renames.insert(convention.renames.end(),
                            {{kVitBlock, old ? "encoder.layer." : "layers."},
                             {"ln_1", "layernorm_before"},
                             {"ln_2", "layernorm_after"},
                             {"mlp.0", old ? "intermediate.dense" : "mlp.fc1"},
                             {"mlp.3", old ? "output.dense" : "mlp.fc2"}});
  convention.base_model = "vit.";
  convention.mean_and_deviation = 0.5F;
  convention.layer_norm_epsilon = 1e-12F;
  return convention;
}

Convention transformers_dinov2(int version) {
  Convention convention = transformers_shared(version);
  convention.renames.insert(convention.renames.end(), {{kVitBlock, "encoder.layer."},
                                                       {"ln_", "norm"},
                                                       {".ls_", ".layer_scale"},
                                                       {".gamma", ".lambda1"},
                                                       {"mlp.0", "mlp.fc1"},
                                                       {"mlp.3", "mlp.fc2"}});
  convention.base_model = "dinov2.";
  return convention;
}

// timm's names for the networks that are plain ViTs, and our own.
Names accepted_architectures() {
  Names names = {"vit_base_patch#", "test_vit", "vit_ti#",  "vit_s#",   "vit_b#",
                 "vit_l#",          "vit_h#",   "dinov#_s", "dinov#_b", "dinov#_l"};
  for (const TimmSize& size : kTimmSizes) {
    names.push_back(concat("deit_", size.word, "_patch#"));
    for (const char* ending : {"", "_in#k", "_dino", "_sam", "_miil", "_dinov#", "_plus_#", "x#"})
      names.push_back(concat("vit_", size.word, "_patch#", ending));
  }
  return names;
}

}  // namespace

const Family kVit = {
    .name = "ViT",
    .classifier = "heads.head",
    .members = architectures(kMembers, vit),
    .read = read_vit,
    .landmarks = {"conv_proj.weight", "class_token", "encoder.pos_embedding",
                  concat(kVitBlock, "0.ln_1.weight"),
                  concat(kVitBlock, "0.self_attention.in_proj_weight"),
                  concat(kVitBlock, "0.self_attention.out_proj.weight"),
                  concat(kVitBlock, "0.mlp.0.weight"), "encoder.ln.weight"},
    .conventions = {kTorchvision, kPublished, kAuthorsDinov2, kTimmDinov2, kTimm,
                    transformers_vit(4), transformers_vit(5), transformers_dinov2(4),
                    transformers_dinov2(5)},
    .foreign = {{"reg_token", "register tokens"},
                {"register_tokens", "register tokens"},
                {"embeddings.register_tokens", "register tokens"},
                {"dist_token", "a distillation token"},
                {"embeddings.distillation_token", "a distillation token"},
                {"blocks.0.mlp.w12.", "a SwiGLU MLP"},
                {"blocks.0.mlp.fc1_g.", "a SwiGLU MLP"},
                {"encoder.layer.0.mlp.weights_in.", "a SwiGLU MLP"},
                {"encoder.layer.0.mlp.gate_proj.", "a SwiGLU MLP"},
                {"blocks.0.attn.q_norm.", "normalised queries and keys"},
                {"norm_pre.", "a LayerNorm before the first block, as in CLIP"},
                {"fc_norm.", "average pooling in the place of the class token"},
                {"attn_pool.", "attention pooling"}},
    .settings = {{"architecture", accepted_architectures()},
                 {"global_pool", {"token"}},
                 {"num_heads", {"#"}},
                 {"act_layer", {"gelu"}},
                 {"norm_layer", {"layernorm"}},
                 {"class_token", {"true"}},
                 {"no_embed_class", {"false"}},
                 {"reg_tokens", {"0"}},
                 {"pre_norm", {"false"}},
                 {"qk_norm", {"false"}},
                 {"fc_norm", {"false"}},
                 // transformers' keys follow timm's.
                 {"model_type", {"vit", "dinov2", "vit_msn", "timm_wrapper"}},
                 {"architectures",
                  {"ViTForImageClassification", "ViTModel", "Dinov2ForImageClassification",
                   "Dinov2Model", "Dinov2Backbone", "ViTMSNForImageClassification", "ViTMSNModel",
                   "TimmWrapperForImageClassification", "TimmWrapperModel"}},
                 {"hidden_act", {"gelu", "gelu_python"}},
                 {"num_attention_heads", {"#"}},
                 {"use_swiglu_ffn", {"false"}},
                 {"num_register_tokens", {"0"}}},
    .positions = "encoder.pos_embedding",
    .first_layer_norm = concat(kVitBlock, "0.ln_1"),
};

}  // namespace mvtta
