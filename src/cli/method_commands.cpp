// The commands that run the method. Each calls its job, and prints what that returns.
#include "cli/command.h"
#include "core/lists.h"
#include "core/progress.h"
#include "jobs/jobs.h"
#include "report/results_json.h"
#include "report/summary.h"
#include "report/unknown.h"

namespace mvtta::cli {
namespace {

int print_results(const Results& results) {
  return print(json ? results_json(results) : results_text(results));
}

int run() {
  const int status = print_results(job::run(given));
  output->flush();
  if (position_of("--recipe", typed) < 0 && given.settings.trains_head()) {
    inform(
        "For more accuracy, try --recipe adaptive: it trains on every view, and takes views until "
        "it is sure");
  }
  return status;
}

int train() {
  const std::vector<Epoch> training = job::train(given).training;
  if (!json && training.empty())
    return print("The head is the checkpoint's own: nothing was trained.\n");
  return print(json ? training_json(training) : to_text(training_table(training)));
}

int select() {
  const Model model = job::select(given);
  return print(json ? selection_json(model)
                    : selection_text(model) + unknown_threshold_text(model));
}

int audit() {
  const std::vector<AuditRow> rows = job::audit(given);
  return print(json ? audit_json(rows) : audit_text(rows));
}

}  // namespace

std::vector<Command> method_commands() {
  const Option run_folder = {"--out", &given.out,
                             "A folder for model/, results.json, predictions.csv and report.html"};
  const Option model_folder = {
      .name = "--out", .target = &given.out, .help = "The model's folder", .required = true};
  const Option trained = {"MODEL", &given.model, "A folder from `train`, which is updated"};
  const Option selected = {"MODEL", &given.model, "A folder from `select` or `run`"};
  const Option logits = {
      "LOGITS.csv", &given.data,
      "Columns: sample, label, view, split, logit:<class>..., and if you like group and u:<name>"};
  return {
      {"run", "Train, select and evaluate in one go",
       "mvtta run data/demo --backbone resnet50 --out results",
       with_shared(
           {run_folder},
           "<features> <training> <metrics> --unknown-rate --folds --seeds --no-logits <report>"),
       run},
      {"train", "Split the data and train the head", "mvtta train data/demo --out model",
       with_shared({model_folder}, "<features> <training> --metrics --metric --force --json"),
       train},
      {"select", "Find each class's best extra view, and the threshold tau",
       "mvtta select model data/demo --metrics entropy,odin",
       with_shared({trained}, "<features> <metrics> --unknown-rate <goals> --json"), select},
      {"evaluate", "Test a model on the samples that it has not seen",
       "mvtta evaluate model data/demo",
       with_shared({selected}, "<features> <metrics> --out --no-logits <report>"),
       [] { return print_results(job::evaluate(given)); }},
      {"score", "Choose views and test them, on another model's logits",
       "mvtta score logits.csv --json",
       with_shared({logits},
                   "--default-view --column --threads --recipe --seed --folds --without <goals> "
                   "<metrics> --out <report>"),
       [] { return print_results(job::score(given)); }},
      {"audit", "Measure each difference between the paper and its notebooks",
       "mvtta audit data/demo --folds 5",
       with_shared({}, "<images> --epochs --seed --metrics --folds --json"), audit},
  };
}

}  // namespace mvtta::cli
