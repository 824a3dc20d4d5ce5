// ViT-B/16 (Dosovitskiy et al., 2021).
#include "core/error.h"
#include "models/architecture.h"

namespace mvtta {
namespace {

struct Sizes {
  Index width;  // the channels of a token
  Index heads;  // of attention
  Index blocks;
  float epsilon;  // of LayerNorm
};

// The class token, then a token for each 16x16 patch, each plus its position's embedding.
Value embed(Builder& builder, Value image, Index width) {
  Graph& graph = builder.graph;
  const Value patches = builder.conv("conv_proj", image, width, {16, 16, 0}, true);
  const Index tokens = 1 + graph[patches].shape[1] * graph[patches].shape[2];
  const Value token = builder.parameter("class_token", {1, 1, width});
  const Value positions = builder.parameter("encoder.pos_embedding", {1, tokens, width});
  const Value learned = layer::add(graph, layer::pad_tokens(graph, token, 0, tokens), positions);
  const Value sum = layer::add(graph, layer::pad_tokens(graph, patches, 1, tokens), learned);
  return graph.named(sum, "encoder.dropout");  // [n, 197, 768]
}

// One product gives every token its query, key and value, qkv [n, tokens, 3 * width]. Attention
// mixes the values, and a second product projects the result.
Value self_attention(Builder& builder, const std::string& name, Value x, const Sizes& sizes,
                     bool class_token_only) {
  Graph& graph = builder.graph;
  const Value weight = builder.parameter(name + ".in_proj_weight", {3 * sizes.width, sizes.width});
  const Value bias = builder.parameter(name + ".in_proj_bias", {3 * sizes.width});
  const Value qkv = layer::linear(graph, x, weight, bias);
  const Value mixed = layer::attention(graph, qkv, sizes.heads, class_token_only);
  return graph.named(builder.linear(name + ".out_proj", mixed, sizes.width), name);
}

// A transformer block, with the normalisation before each half:
//   x = x + attention(layer_norm(x))
//   x = x + linear(gelu(linear(layer_norm(x)))), which is four times as wide inside
Value block(Builder& builder, const std::string& name, Value x, const Sizes& sizes,
            bool class_token_only) {
  Graph& graph = builder.graph;
  Value y = builder.layer_norm(name + ".ln_1", x, sizes.epsilon);
  y = self_attention(builder, name + ".self_attention", y, sizes, class_token_only);
  x = layer::add(graph, y, class_token_only ? layer::first_token(graph, x) : x);

  y = builder.layer_norm(name + ".ln_2", x, sizes.epsilon);
  y = builder.linear(name + ".mlp.0", y, 4 * sizes.width);
  y = graph.named(layer::gelu(graph, y), name + ".mlp.1");
  y = builder.linear(name + ".mlp.3", y, sizes.width);
  return graph.named(layer::add(graph, y, x), name);
}

Value append_vit(Builder& builder, Value image, const Weights& weights) {
  const float epsilon = weights.layer_norm_epsilon;
  const Sizes sizes = weights.tiny ? Sizes{24, 3, 2, epsilon} : Sizes{768, 12, 12, epsilon};
  Value x = embed(builder, image, sizes.width);
  for (Index i = 0; i < sizes.blocks; ++i) {
    // The features are the class token alone, so the last block need not update the other tokens.
    const bool class_token_only = i == sizes.blocks - 1 && !builder.whole_layers;
    x = block(builder, concat("encoder.layers.encoder_layer_", i), x, sizes, class_token_only);
  }
  return layer::first_token(builder.graph, builder.layer_norm("encoder.ln", x, epsilon));
}

// torchvision's published file is older than the names mlp.0 and mlp.3.
const Convention kPublished = {{{"mlp.0", "mlp.linear_1"}, {"mlp.3", "mlp.linear_2"}}};

const Convention kTimm = {.renames = {{"conv_proj", "patch_embed.proj"},
                                      {"class_token", "cls_token"},
                                      {"encoder.pos_embedding", "pos_embed"},
                                      {"encoder.layers.encoder_layer_", "blocks."},
                                      {"ln_", "norm"},
                                      {"self_attention.in_proj_", "attn.qkv."},
                                      {"self_attention.out_proj", "attn.proj"},
                                      {"mlp.0", "mlp.fc1"},
                                      {"mlp.3", "mlp.fc2"},
                                      {"encoder.ln", "norm"},
                                      {"heads.head", "head"}},
                          .foreign_modules = {"norm_pre"},
                          .mean_and_deviation = 0.5F,
                          .mean_varies = true};

// transformers keeps query, key and value apart, and renamed its modules in version 5.
Convention transformers_convention(int version) {
  const bool old = version < 5;
  return {
      .renames = {{"conv_proj", "embeddings.patch_embeddings.projection"},
                  {"class_token", "embeddings.cls_token"},
                  {"encoder.pos_embedding", "embeddings.position_embeddings"},
                  {"encoder.layers.encoder_layer_", old ? "encoder.layer." : "layers."},
                  {"ln_1", "layernorm_before"},
                  {"ln_2", "layernorm_after"},
                  {"self_attention.in_proj_",
                   old ? "attention.attention.query." : "attention.q_proj."},
                  {"self_attention.out_proj", old ? "attention.output.dense" : "attention.o_proj"},
                  {"mlp.0", old ? "intermediate.dense" : "mlp.fc1"},
                  {"mlp.3", old ? "output.dense" : "mlp.fc2"},
                  {"encoder.ln", "layernorm"},
                  {"heads.head", "classifier"}},
      .stacked = old ? Names{"query", "key", "value"} : Names{"q_proj", "k_proj", "v_proj"},
      .base_model = "vit.",
      .spare_modules = {"pooler"},
      .mean_and_deviation = 0.5F,
      .layer_norm_epsilon = 1e-12F};
}

}  // namespace

extern const Architecture vit_b16 = {
    .append = append_vit,
    .classifier = "heads.head",
    .last_stage = "encoder.layers.encoder_layer_11.",
    .tiny_last_stage = "encoder.layers.encoder_layer_1.",
    .checkpoints = {{"google/vit-base-patch16-224", 346293852,
                     "1cea07110a4a47edc51420b2dda6f3b8b58e7256e8f44b4ea6aa9696162ccb5d",
                     "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3"}},
    .conventions = {Convention{}, kPublished, kTimm, transformers_convention(4),
                    transformers_convention(5)},
    .settings = {{"architecture",
                  {"vit_base_patch16_224", "deit_base_patch16_224", "vit_base_patch16_224_in21k",
                   "vit_base_patch16_224_dino", "vit_base_patch16_224_sam", "vit_b16"}},
                 {"global_pool", {"token"}},
                 {"num_heads", {"12"}},
                 {"act_layer", {"gelu"}},
                 {"norm_layer", {"layernorm"}},
                 {"class_token", {"true"}},
                 {"no_embed_class", {"false"}},
                 {"reg_tokens", {"0"}},
                 {"pre_norm", {"false"}},
                 {"qk_norm", {"false"}},
                 {"fc_norm", {"false"}},
                 // transformers' keys follow timm's.
                 {"model_type", {"vit", "vit_msn", "timm_wrapper"}},
                 {"architectures",
                  {"ViTForImageClassification", "ViTModel", "ViTMSNForImageClassification",
                   "ViTMSNModel", "TimmWrapperForImageClassification", "TimmWrapperModel"}},
                 {"hidden_act", {"gelu", "gelu_python"}},
                 {"num_attention_heads", {"12"}}},
    .tiny_settings = {{"num_heads", {"3"}}, {"num_attention_heads", {"3"}}},
    .first_layer_norm = "encoder.layers.encoder_layer_0.ln_1",
};

}  // namespace mvtta
