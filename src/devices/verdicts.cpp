#include "devices/verdicts.h"

#include "core/version.h"
#include "formats/sha256.h"
#include "graph/passes.h"

namespace mvtta {

// An empty file, whose name is the verdict.
fs::path Verdicts::note_for(const std::string& check) const {
  return user_cache_folder() / "gpu-checks" /
         sha256(concat(gpu_, '\n', feature_digest(), '\n', check));
}

// A cache that cannot be read or written costs time, and nothing else.
bool Verdicts::has_passed(const std::string& check) const {
  try {
    return passed_.contains(check) || fs::exists(note_for(check));
  } catch (const std::runtime_error&) {
    return false;
  }
}

void Verdicts::note_pass(const std::string& check, bool worth_keeping) {
  passed_.insert(check);
  try {
    if (worth_keeping) write_file(note_for(check), "", /*durable=*/false);
  } catch (const Error&) {
  }
}

std::string describe_plan(const Graph& graph) {
  std::ostringstream text;
  const auto add_window = [&](const auto& op) {
    if constexpr (requires { op.window; }) {
      text << ' ' << op.window.size << '/' << op.window.stride << '/' << op.window.padding;
    }
    if constexpr (requires { op.heads; }) text << ' ' << op.heads << " heads";
  };
  for (const Node& node : graph.nodes) {
    text << node.op.index() << to_string(node.shape) << to_string(node.inputs);
    std::visit(add_window, node.op);
    if (const op::Product* product = as_product(node))
      text << static_cast<int>(product->activation);
    text << '\n';
  }
  return sha256(text.str());
}

}  // namespace mvtta
