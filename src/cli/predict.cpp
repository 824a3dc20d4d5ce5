// `mvtta predict`: one sample from the arguments, or many from standard input.
#include "cli/command.h"
#include "core/format.h"
#include "jobs/jobs.h"
#include "predict/prediction_stream.h"

namespace mvtta::cli {
namespace {

// The first argument is the default view's image, unless it starts with a view's name and "=".
GivenViews parse_images(const Names& arguments, const Model& model) {
  GivenViews paths;
  for (const std::string& argument : arguments) {
    const auto named = std::ranges::find_if(
        model.views, [&](const std::string& view) { return argument.starts_with(view + '='); });
    const bool bare = named == model.views.end();
    if (bare && !paths.empty()) {
      throw UsageError(
          concat(argument, ": expected VIEW=IMAGE, with one of the views ", joined(model.views)));
    }
    const std::string& view = bare ? model.views.front() : *named;
    if (!paths.emplace(view, GivenView{argument.substr(bare ? 0 : view.size() + 1)}).second) {
      throw UsageError(concat("the view ", view, " is given twice"));
    }
  }
  return paths;
}

std::string describe(const Answer& prediction) {
  std::string answer = concat(prediction.label, " (", as_percent(prediction.probability), ", from ",
                              joined(prediction.views_used), ")");
  if (!prediction.next_view) return answer;
  return concat("Take the view ", *prediction.next_view, " next. So far: ", answer);
}

Names images;
bool explain = false;
bool stream = false;

int predict() {
  if (stream != images.empty()) throw UsageError("give either IMAGE or --stream");
  Predictor predictor = job::predict(given);
  if (stream) return serve_predictions(predictor, std::cin, std::cout, explain) > 0 ? 1 : 0;
  const Answer answer = predictor.give(parse_images(images, predictor.model()));
  if (json) return print(prediction_json(predictor.model(), answer, explain) + '\n');
  return print((explain ? answer.explanation : "") + describe(answer) + '\n');
}

}  // namespace

Command predict_command() {
  const Options own = {
      {"MODEL", &given.model, "A folder from `select` or `run`"},
      {"IMAGE", &images,
       "The default view, then any VIEW=IMAGE. VIEW= says that it cannot be taken"},
      {"--explain", &explain, "Show each step with its numbers"},
      {"--stream", &stream, R"(Answer JSON Lines such as {"VIEW": "IMAGE"} from standard input)"}};
  return {"predict", "Answer with a class, or name the view to take next",
          "mvtta predict results/model front.jpg left=left.jpg --explain",
          with_shared(own, "--metric --json <network>"), predict};
}

}  // namespace mvtta::cli
