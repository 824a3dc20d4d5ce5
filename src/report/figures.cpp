#include "report/figures.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.h"
#include "recipes/recipe.h"
#include "report/draw/markup.h"
#include "report/draw/plot.h"
#include "report/summary.h"

namespace mvtta {
namespace {

const std::string kAccuracy = "test accuracy (%)";

std::string short_title(const std::string& policy) { return shortened(policy_title(policy), 24); }

// Users name their own metrics, so a name may be unfit for a file, or differ only in its case.
std::string file_name(const char* kind, const std::vector<GateResult>& gates, Index i) {
  const std::string& metric = gates[i].metric;
  const bool plain =
      metric.size() <= 40 &&
      metric.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
  return plain ? concat(kind, '-', metric) : concat(kind, "-metric-", i + 1);
}

Series result_dot(const PolicyResult& policy, const std::string& colour,
                  const std::string& note = "") {
  return {short_title(policy.name) + note,
          colour,
          Mark::kLargeDot,
          {{policy.mean_views, 100 * policy.accuracy}}};
}

Series headline_curve(const Results& results) {
  Series curve = {short_title(results.headline) +
                      (results.overall.curve.empty() ? ", by threshold" : ", by price"),
                  kSky};
  for (const CurvePoint& point : results.overall.curve)
    curve.points.push_back({point.mean_views, 100 * point.accuracy});
  for (const GateResult& gate : results.overall.gates) {
    if (gate.metric != results.headline || !curve.points.empty()) continue;
    for (const SweepPoint& point : gate.test_sweep)
      curve.points.push_back({point.mean_views, 100 * point.accuracy});
  }
  return curve;
}

Figure sweep_plot(const GateResult& gate, bool by_hand, double single_view,
                  const std::vector<Point>& scale) {
  Series chosen = {"chosen view", kBlue};
  Series random = {"random view", kOrange};
  Table table = {"",
                 {"tau", "mean views", "accuracy, chosen view (%)", "accuracy, random view (%)"}};
  for (const SweepPoint& point : gate.test_sweep) {
    chosen.points.push_back({point.tau, 100 * point.accuracy});
    random.points.push_back({point.tau, 100 * point.random_accuracy});
    table.rows.push_back({significant_cell(point.tau), decimal_cell(point.mean_views),
                          percent_cell(point.accuracy), percent_cell(point.random_accuracy)});
  }
  const Series single = {
      "single view",
      kGrey,
      Mark::kDashes,
      {{gate.test_sweep.front().tau, single_view}, {gate.test_sweep.back().tau, single_view}}};
  const Series used = {by_hand ? "τ set by hand" : "τ from validation",
                       kGreen,
                       Mark::kRange,
                       {{gate.tau, scale[0].y}, {gate.tau, scale[1].y}}};
  return {"",
          draw(Plot{short_title(gate.metric),
                    "threshold τ",
                    kAccuracy,
                    {single, used, random, chosen},
                    scale}),
          table};
}

// The least and the greatest accuracy in any sweep.
std::vector<Point> sweep_scale(const Evaluation& evaluation) {
  double least = evaluation.policy("single_view").accuracy;
  double greatest = least;
  for (const GateResult& gate : evaluation.gates) {
    for (const SweepPoint& point : gate.test_sweep) {
      least = std::min({least, point.accuracy, point.random_accuracy});
      greatest = std::max({greatest, point.accuracy, point.random_accuracy});
    }
  }
  return {{NAN, 100 * least}, {NAN, 100 * greatest}};
}

// Beyond this, a matrix of classes by classes is too large to read, and nearly empty.
constexpr Index kMostClassesInMatrix = 300;

Confusion headline_confusion(const Results& results) {
  return confusion(results.set, results.overall.policy(results.headline).decisions);
}

Table confusion_list(const std::string& title, const SampleSet& set, const Confusion& counts) {
  Table table = {title, {"true class", "answer", "samples"}};
  for (const auto& [cell, count] : counts) {
    table.rows.push_back(
        {set.classes[cell.first], set.classes[cell.second], decimal_cell(count, 0)});
  }
  return table;
}

// Also gives the expected calibration error: the mean over the samples of their bin's
// |accuracy - confidence|.
Series reliability(const SampleSet& set, const PolicyResult& policy, const std::string& colour,
                   Table& table) {
  struct Bin {
    double samples = 0;
    double confidence = 0;
    double right = 0;
  };
  std::array<Bin, 10> bins;
  for (const Decision& decision : policy.decisions) {
    Bin& bin = bins.at(std::min<Index>(10 * decision.probability, 9));
    bin.samples += 1;
    bin.confidence += decision.probability;
    bin.right += decision.answer == set.samples[decision.sample].label ? 1 : 0;
  }
  Series series = {"", colour};
  double error = 0;
  for (const Bin& bin : bins) {
    if (bin.samples == 0) continue;
    error += std::abs(bin.right - bin.confidence) / std::ssize(policy.decisions);
    series.points.push_back({100 * bin.confidence / bin.samples, 100 * bin.right / bin.samples});
    table.rows.push_back({policy_title(policy.name), decimal_cell(bin.samples, 0),
                          percent_cell(bin.confidence / bin.samples),
                          percent_cell(bin.right / bin.samples)});
  }
  series.name = concat(short_title(policy.name), ", off by ", percent_cell(error).text, " points");
  return series;
}

}  // namespace

Figure accuracy_against_views(const Results& results) {
  Plot plot = {"Accuracy against views",
               "mean views taken",
               kAccuracy,
               {headline_curve(results)},
               {},
               {420, 320}};
  const PolicyResult& ours = results.overall.policy(results.headline);
  const std::pair<std::string, std::string> baselines[] = {{"single_view", kGrey},
                                                           {"random_view", kOrange},
                                                           {"best_pair", kPurple},
                                                           {"all_views", kGreen},
                                                           {"oracle_pair", kRed}};
  for (const auto& [name, colour] : baselines) {
    for (const PolicyResult& policy : results.overall.policies) {
      if (policy.name == name) plot.series.push_back(result_dot(policy, colour));
    }
  }
  plot.series.push_back(result_dot(ours, kBlue, ", as reported"));
  const Interval interval = ours.accuracy_interval;
  plot.series.push_back(
      {"its 95% interval",
       kBlue,
       Mark::kRange,
       {{ours.mean_views, 100 * interval.low}, {ours.mean_views, 100 * interval.high}}});
  return {"accuracy-against-views", draw(plot), points_table(plot)};
}

Figures vote_maps(const Results& results) {
  const SampleSet& set = results.set;
  const std::vector<GateResult>& gates = results.overall.gates;
  Figures figures;
  for (Index i = 0; i < std::ssize(gates); ++i) {
    HeatMap map = {"Stage 1: " + short_title(gates[i].metric),
                   {"class", set.classes},
                   {"extra view", {set.views.begin() + 1, set.views.end()}},
                   {set.class_count(), set.view_count() - 1}};
    for (const std::vector<Index>& row : gates[i].votes)
      map.counts.values.insert(map.counts.values.end(), row.begin(), row.end());
    for (const std::vector<Index>& ranked : rank_views(gates[i].votes))
      map.outlined.push_back(ranked.front() - 1);
    // The headline's goes first, since the page may have room for only one.
    figures.insert(gates[i].metric == results.headline ? figures.begin() : figures.end(),
                   {file_name("stage1", gates, i), draw(map),
                    votes_table(set, gates[i].metric, gates[i].votes)});
  }
  return figures;
}

Figures sweep_plots(const Results& results) {
  const Evaluation& all = results.overall;
  Figures figures;
  for (Index i = 0; i < std::ssize(all.gates); ++i) {
    const bool by_hand = all.threshold.set_by_hand() && all.gates[i].metric == results.headline;
    figures.push_back(sweep_plot(all.gates[i], by_hand, 100 * all.policy("single_view").accuracy,
                                 sweep_scale(all)));
    figures.back().name = file_name("sweep", all.gates, i);
  }
  return figures;
}

Figures training_plots(const Results& results) {
  const std::vector<Epoch>& epochs = results.overall.training;
  if (epochs.empty()) return {};
  const TrainingWords& words = find_recipe(results.recipe).training_words;
  Plot loss = {words.loss_title, words.step, words.loss, {{"", kBlue}}};
  Plot accuracy = {words.accuracy_title, words.step, "accuracy (%)", {{"", kGreen}}};
  loss.whole_x = accuracy.whole_x = true;
  for (Index i = 0; i < std::ssize(epochs); ++i) {
    loss.series[0].points.push_back({i + 1.0, epochs[i].loss});
    accuracy.series[0].points.push_back({i + 1.0, 100 * epochs[i].validation_accuracy});
  }
  return {{"training", draw(loss), training_table(epochs)},
          {"validation-accuracy", draw(accuracy)}};
}

Figure confusion_map(const Results& results) {
  const std::vector<std::string>& classes = results.set.classes;
  const Index size = std::ssize(classes);
  const Confusion counts = headline_confusion(results);
  if (size > kMostClassesInMatrix)
    return {"confusion", "", confusion_list("", results.set, counts)};

  HeatMap map = {"Confusion: " + short_title(results.headline),
                 {"true class", classes},
                 {"answer", classes},
                 Matrix::zeros(size, size)};
  for (const auto& [cell, count] : counts) map.counts[cell.first][cell.second] = count;
  Table table = {map.title, classes};
  table.header.insert(table.header.begin(), "true class");
  for (Index label = 0; label < map.counts.rows; ++label) {
    table.rows.push_back({classes[label]});
    for (const double count : map.counts[label])
      table.rows.back().emplace_back(std::to_string(std::lround(count)), count);
  }
  return {"confusion", draw(map), std::move(table)};
}

Table commonest_mistakes(const Results& results, Index most) {
  Confusion counts = headline_confusion(results);
  std::erase_if(counts, [](const auto& entry) { return entry.first.first == entry.first.second; });
  return greatest_rows(confusion_list("The commonest mistakes", results.set, counts), 2, most);
}

Figure calibration_plot(const Results& results) {
  Table table = {"Calibration", {"policy", "samples", "mean confidence (%)", "accuracy (%)"}};
  const Plot plot = {
      table.title,
      "confidence (%)",
      kAccuracy,
      {{"", kGrey, Mark::kDashes, {{0, 0}, {100, 100}}},
       reliability(results.set, results.overall.policy("single_view"), kOrange, table),
       reliability(results.set, results.overall.policy(results.headline), kBlue, table)},
      {},
      {360, 320}};
  return {"calibration", draw(plot), table};
}

}  // namespace mvtta
