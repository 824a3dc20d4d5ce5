// `mvtta predict`: one sample from the arguments, many from standard input, or a whole data set.
#include "cli/command.h"
#include "core/format.h"
#include "core/lists.h"
#include "core/progress.h"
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
  if (!needs_default_view(model)) paths.try_emplace(model.views.front());
  return paths;
}

std::string describe(const Answer& prediction) {
  if (prediction.views_used.empty())
    return concat("Take the view ", prediction.next_view.value(), " next.");
  std::string answer = concat(prediction.label, " (", as_percent(prediction.probability), ", from ",
                              joined(prediction.views_used), ")");
  if (prediction.decision == "unknown") return "Unknown. The nearest class: " + answer;
  if (prediction.decision == "defer") return "Deferred: hand it to a person. Best guess: " + answer;
  if (!prediction.next_view) return answer;
  return concat("Take the view ", *prediction.next_view, " next. So far: ", answer);
}

Names images;
bool explain = false;
bool stream = false;

void warn_of_options_for_data() {
  for (const char* option : {"--pattern", "--default-view", "--column", "--features", "--cache",
                             "--no-cache", "--cache-limit", "--force"})
    warn_of_no_effect(position_of(option, typed) >= 0, option, "without --data");
}

int predict_one(Predictor& predictor) {
  const Answer answer = predictor.give(parse_images(images, predictor.model()));
  if (!answer.views_ignored.empty()) {
    warn(concat("not used, since the model has not asked for ",
                answer.views_ignored.size() == 1 ? "it" : "them",
                answer.next_view ? " yet: " : ": ", joined(answer.views_ignored)));
  }
  if (json) return print(prediction_json(predictor.model(), answer, explain) + '\n');
  return print((explain ? answer.explanation : "") + describe(answer) + '\n');
}

int predict_data() {
  if (json && given.out.empty())
    throw UsageError("--json prints the counts, so --data needs --out");
  warn_of_no_effect(explain, "--explain", "with --data");
  const std::vector<SampleAnswer> answers = job::predict_data(given);
  const auto count = [&](const std::string& decision) {
    return std::ranges::count(answers, decision, &SampleAnswer::decision);
  };
  if (json) {
    print(concat(R"({"samples": )", answers.size(), R"(, "answer": )", count("answer"),
                 R"(, "defer": )", count("defer"), R"(, "unknown": )", count("unknown"),
                 R"(, "failed": )", count(""), "}\n"));
  } else if (given.out.empty()) {
    print(answers_csv(answers));
  } else {
    print(concat("Samples: ", count("answer"), " answered, ", count("defer"), " deferred, ",
                 count("unknown"), " unknown, ", count(""), " failed\n"));
  }
  if (!given.out.empty()) inform("The answers are in " + given.out);
  return count("") > 0 ? 1 : 0;
}

int predict() {
  if (std::ranges::count(std::array{!images.empty(), !given.data.empty(), stream}, true) != 1)
    throw UsageError("give either IMAGE, --data or --stream");
  if (!given.data.empty()) return predict_data();
  if (!given.out.empty()) throw UsageError("--out needs --data");
  if (std::error_code ignored; !stream && fs::is_directory(images.front(), ignored))
    fail(images.front(), ": this is a folder. To answer its samples, put --data before it");
  warn_of_options_for_data();
  Predictor predictor = job::predict(given);
  if (!stream) return predict_one(predictor);
  return serve_predictions(predictor, std::cin, std::cout, {explain}) > 0 ? 1 : 0;
}

}  // namespace

Command predict_command() {
  const Options own = {
      {"MODEL", &given.model, "A folder from `select` or `run`"},
      {"IMAGE", &images,
       "The default view, then any VIEW=IMAGE. VIEW= says that it cannot be taken"},
      {"--data", &given.data,
       "Answer every sample of a manifest or a folder, which needs no labels"},
      {"--out", &given.out, "A CSV file for those answers; by default they are printed"},
      {"--explain", &explain, "Show each step with its numbers"},
      {"--stream", &stream,
       R"(Answer JSON Lines such as {"id": 1, "VIEW": "IMAGE"} from standard input)"}};
  return {"predict", "Answer with a class, or name the view to take next",
          "mvtta predict results/model front.jpg left=left.jpg --explain\n"
          "  mvtta predict results/model --data new-photos --out answers.csv",
          with_shared(own,
                      "--metric --tau --json <network> --pattern --default-view --column "
                      "--features --cache --no-cache --cache-limit --force"),
          predict};
}

}  // namespace mvtta::cli
