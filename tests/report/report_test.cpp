#include "report/report.h"

#include <doctest/doctest.h>

#include <cmath>

#include "core/random.h"
#include "formats/csv.h"
#include "method/metrics.h"
#include "recipes/adaptive/price.h"
#include "recipes/paper.h"
#include "report/draw/markup.h"
#include "report/draw/plot.h"
#include "report/examples.h"
#include "report/figures.h"
#include "report/opening.h"
#include "support/files.h"

namespace mvtta::test {
namespace {

bool holds(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

const std::string kHostileMetric = "../<script>";
const Settings kHostileSettings = {.metrics = {kHostileMetric}, .metric = kHostileMetric};

// With names that would be code if they were not escaped. Every seventh sample lacks a view.
SampleSet hostile_set(Index classes, Index samples) {
  SampleSet set = {{"<script>", "=1+1"}, {"\"><script>", "=2+2", "\xff"}};
  while (set.class_count() < classes) set.classes.push_back(concat(set.class_count()));
  for (Index i = 0; i < samples; ++i) {
    set.groups.push_back(concat("<script>", i));
    set.samples.push_back(
        {set.groups[i], i % classes, i, {3 * i, i % 7 == 0 ? kNone : 3 * i + 1, 3 * i + 2}});
  }
  return set;
}

Outputs noisy_outputs(const SampleSet& set) {
  const Index images = 3 * std::ssize(set.samples);
  Outputs outputs = {set,
                     {images, set.class_count(),
                      widen(Random(1).tensor({images, set.class_count()}, 0, 4).values())}};
  for (Index image = 0; image < images; ++image) {
    outputs.logits[image][set.samples[image / 3].label] += 1.5;
    outputs.uncertainties[kHostileMetric].push_back(entropy(outputs.logits[image]));
  }
  return outputs;
}

// Three folds of noisy logits.
Results hostile_results(Index classes) {
  Results results = {.set = hostile_set(classes, std::max<Index>(60, 3 * classes)),
                     .data = "<script>",
                     .recipe = "paper",
                     .headline = kHostileMetric};
  const Outputs outputs = noisy_outputs(results.set);
  std::vector<Evaluation> folds;
  for (const Split& split : fold_splits(results.set, 3, 0)) {
    folds.push_back(score_with_gates(outputs, split, kHostileSettings));
    folds.back().training = {{1, 0.5}, {0.5, 0.75}};
  }
  results.set_evaluations(folds);
  return results;
}

// Three folds of one recipe, with the selection of each, so that its policy can be run again.
struct RecipeOnFolds {
  RecipeOnFolds(const std::string& recipe, Index samples)
      : results{.set = hostile_set(4, samples),
                .recipe = recipe,
                .headline = recipe == "paper" ? kHostileMetric : recipe},
        outputs(noisy_outputs(results.set)),
        splits(fold_splits(results.set, 3, 0)) {
    std::vector<Evaluation> folds;
    for (const Split& split : splits) {
      Selection& selection =
          selections.emplace_back(select_views(outputs, split, kHostileSettings));
      if (recipe == "adaptive")
        selection.own_policy =
            std::make_shared<AdaptivePolicy>(choose_policy(outputs, split.train, {}));
      folds.push_back(selection.evaluate(outputs, split, kHostileSettings));
    }
    results.set_evaluations(folds);
  }

  // In the order of the samples. Without a threshold, each fold keeps its own.
  Decisions decisions_at(std::optional<double> threshold) const {
    Decisions all;
    for (Index i = 0; i < std::ssize(splits); ++i) {
      if (const auto& own = selections[i].own_policy) {
        AdaptivePolicy policy = dynamic_cast<const AdaptivePolicy&>(*own);
        policy.price = threshold.value_or(policy.price);
        append(all, replay(policy, outputs, splits[i].test));
      } else {
        Gate gate = selections[i].gates.front();
        gate.tau = threshold.value_or(gate.tau);
        append(all, replay(gate, outputs, splits[i].test));
      }
    }
    std::ranges::sort(all, {}, &Decision::sample);
    return all;
  }

  Results results;
  Outputs outputs;
  std::vector<Split> splits;
  std::vector<Selection> selections;
};

void check_stop(const Results& results, const Stop& stop, const Decisions& after) {
  const Decisions& before = results.overall.policy("single_view").decisions;
  std::map<std::pair<bool, bool>, Index> counts;
  for (Index i = 0; i < std::ssize(after); ++i)
    ++counts[{is_right(results.set, before[i]), is_right(results.set, after[i])}];
  CHECK(stop.accuracy == score(results.set, after).accuracy);
  CHECK(stop.mean_views == score(results.set, after).mean_views);
  CHECK(stop.fixed == counts[{false, true}]);
  CHECK(stop.broken == counts[{true, false}]);
}

TEST_CASE("each stop of the slider is what the policy does at that threshold, cards and all") {
  for (const std::string recipe : {"paper", "adaptive"}) {
    for (const Index samples : {36, 150}) {
      const RecipeOnFolds run(recipe, samples);
      const Slider slider = slider_of(run.results);
      const Examples examples = choose_examples(run.results, slider);
      CHECK(slider.stops.size() >= std::min<Index>(samples, 100));
      CHECK(slider.stops.size() <= 102);
      CHECK(slider.stops.front().mean_views ==
            score(run.results.set, run.decisions_at(-1e9)).mean_views);
      CHECK(slider.stops.back().mean_views == 1);
      CHECK(std::ranges::is_sorted(slider.stops, std::greater(), &Stop::mean_views));
      CHECK(slider.stops[slider.chosen].accuracy ==
            run.results.overall.policy(run.results.headline).accuracy);
      // The folds choose different values of tau, but share the default price.
      CHECK(slider.stops[slider.chosen].threshold.has_value() == (recipe == "adaptive"));
      for (Index i = 0; i < std::ssize(slider.stops); ++i) {
        const Decisions after = run.decisions_at(slider.stops[i].threshold);
        check_stop(run.results, slider.stops[i], after);
        for (const auto& example : items_at(examples.all, examples.shown[i])) {
          CHECK(example.after.views == after[example.position].views);
          CHECK(example.after.probability == after[example.position].probability);
          CHECK(is_right(run.results.set, example.after) == (example.outcome == Outcome::kFixed));
        }
      }
    }
  }
}

TEST_CASE("the sample that is followed takes the views and gives the answer that were scored") {
  for (const std::string recipe : {"paper", "adaptive"}) {
    const RecipeOnFolds run(recipe, 60);
    const Walkthrough& walk = run.results.overall.threshold.walkthrough.value();
    const Decision& before = run.results.overall.policy("single_view").decisions[walk.sample];
    const Decision& after = run.results.overall.policy(run.results.headline).decisions[walk.sample];
    CHECK((!is_right(run.results.set, before) && is_right(run.results.set, after)));
    CHECK(std::ranges::max(walk.looks.front().alone) == before.probability);
    CHECK(std::ranges::max(walk.looks.back().fused) == after.probability);
    REQUIRE(walk.looks.size() == after.views.size());
    for (std::size_t i = 1; i < walk.looks.size(); ++i) {
      CHECK(walk.looks[i].view == after.views[i]);
      CHECK(walk.looks[i - 1].urge > walk.threshold);
      CHECK(walk.looks[i - 1].candidates.front().view == after.views[i]);
    }
    CHECK(walk.looks.back().urge <= walk.threshold);
  }
}

TEST_CASE("the slider has a stop between any two uncertainties, however close, huge or equal") {
  for (const std::vector<double>& urges : std::vector<std::vector<double>>{
           {0, 0}, {1, std::nextafter(1.0, 2.0)}, {-1e308, 1e308}, {1e-320, 2e-320}, {-3, -2}}) {
    Results results = {.set = {{"a", "b"}, {"front", "side"}}, .headline = "single_view"};
    results.set.samples.resize(2);
    results.overall.add("single_view", {{0, {0}}, {1, {0}}});
    for (const double urge : urges)
      results.overall.threshold.trajectories.push_back(
          {.steps = {{.urge = urge}, {.urge = kNoUrge}}});
    results.overall.threshold.value = INFINITY;
    std::vector<double> views;
    for (const Stop& stop : slider_of(results).stops) views.push_back(stop.mean_views);
    CHECK(views ==
          (urges[0] == urges[1] ? std::vector<double>{2, 1} : std::vector<double>{2, 1.5, 1}));
  }
}

TEST_CASE("the reported threshold has the digits that it takes to type it") {
  Results results;
  results.overall.threshold.value = 1.0 / 3;
  for (const auto& [urge, digits] : {std::pair(0.5, 6), {0.33333332, 8}, {1.0 / 3, 16}}) {
    results.overall.threshold.trajectories = {{.steps = {{.urge = urge}, {.urge = kNoUrge}}}};
    CHECK(digits_to_type_threshold(results) == digits);
  }
}

TEST_CASE("pictures and names that would swell the page are left to its files") {
  Page page;
  const std::string huge(1'000'000, 'x');
  page.figures({{"huge", huge}, {"small", "<svg/>"}}, "");
  page.table("long", {"", {huge}, std::vector<std::vector<Cell>>(10'000, {"name"})}, "");
  CHECK(page.html().size() < 10'000);
  for (const char* part : {"<svg/>", "plots/huge.svg", "tables/long.csv"})
    CHECK(holds(page.html(), part));
  CHECK(page.files().at("plots/huge.svg") == huge);
}

TEST_CASE("names stay text in every file of a report") {
  for (const Index classes : {2, 100}) {
    const TemporaryFolder folder;
    OutputFolder out(folder.path(), "run");
    write_report(out, hostile_results(classes), [](Index, Index) { return "jpeg"; });
    out.commit();
    const std::string page = read_file(folder.path() / "report.html");
    CHECK(holds(page, "&#60;script&#62;"));
    CHECK(holds(page, "data:image/jpeg;base64,anBlZw=="));
    CHECK(page.find("<script") == page.rfind("<script"));  // the slider's own
    for (const char* unsafe : {"\xff", "nan", "href"}) CHECK(!holds(page, unsafe));
    Index plots = 0;
    for (const fs::path& file : fs::directory_iterator(folder.path() / "plots"))
      plots += holds(read_file(file), "<script") ? 0 : 1;
    CHECK(plots == 7);
    CHECK(holds(read_file(folder.path() / "tables/confusion.csv"), "\n'=1+1,"));
    CHECK(holds(read_file(folder.path() / "tables/stage1-metric-1.csv"), "class,'=2+2,"));
  }
}

TEST_CASE("a report explains the recipe that ran, and its table of policies holds numbers") {
  for (const std::string recipe : {"paper", "adaptive"}) {
    const TemporaryFolder folder;
    Results results = hostile_results(2);
    results.recipe = recipe;
    if (recipe == "adaptive") results.headline = results.overall.policies.back().name = recipe;
    OutputFolder out(folder.path(), "run");
    write_report(out, results, {});
    out.commit();
    const std::string page = read_file(folder.path() / "report.html");
    for (const char* papers : {"Stage 1", "Stage 2", "Table 1"})
      CHECK(holds(page, papers) == (recipe == "paper"));
    CHECK(holds(page, "How the views were chosen") == (recipe == "adaptive"));
    CHECK(!holds(page, "<img"));

    const std::string text = read_file(folder.path() / "tables/policies.csv");
    CsvReader csv(text, "policies.csv", {"policy", "accuracy low"});
    REQUIRE(csv.next());
    CHECK(csv.number(*csv.column("accuracy low")) ==
          100 * results.overall.policies[0].accuracy_interval.low);
    for (Index column = 1; column < std::ssize(csv.header()); ++column)
      CHECK_NOTHROW(csv.number(column));
  }
}

TEST_CASE("with very many classes, the confusion table lists only the cells that are not empty") {
  Results results = hostile_results(2);
  results.set.classes.resize(100'000, "other");
  const Figure confusion = confusion_map(results);
  CHECK(confusion.svg.empty());
  CHECK(confusion.table.rows.size() == 4);
}

TEST_CASE("calibration, confusion and the changed samples, for four samples by hand") {
  Results results = {.set = {{"a", "b"}, {"front", "side"}}, .headline = "entropy"};
  for (const Index label : {0, 0, 1, 1}) results.set.samples.push_back({"s", label});
  results.overall.policies = {
      {.name = "single_view",
       .decisions = {{0, {0}, 0, 1.0}, {1, {0}, 1, 0.9}, {2, {0}, 0, 0.6}, {3, {0}, 1, 0.6}}},
      {.name = "entropy",
       .decisions = {
           {0, {0}, 0, 1.0}, {1, {0, 1}, 0, 0.5}, {2, {0, 1}, 1, 0.5}, {3, {0, 1}, 0, 0.5}}}};
  // (|1 - 1.9| + |1 - 1.2|) / 4, and (|1 - 1| + |2 - 1.5|) / 4
  CHECK(holds(calibration_plot(results).svg, "Single view, off by 27.5 points"));
  CHECK(holds(calibration_plot(results).svg, "Entropy, off by 12.5 points"));
  CHECK(holds(confusion_map(results).svg, "<title>b, a: 1</title>"));
  results.recipe = "paper";
  Page page;
  add_slider(page, results, {});
  CHECK(holds(page.html(), "Fixed: 2 of 4"));
  CHECK(holds(page.html(), "Broken: 1 of 4"));
}

TEST_CASE("the adaptive recipe's whole curve is drawn") {
  Results results = hostile_results(2);
  results.overall.curve = {{0.5, 1}, {0.625, 1.25}, {0.75, 3}};
  CHECK(holds(accuracy_against_views(results).svg, ": 1.25, 62.5</title>"));
}

TEST_CASE("a plot of any range stays inside its picture") {
  const std::vector<Point> ranges = {{0, 0},          {1, 1},           {0.99898, 0.99899},
                                     {-1e308, 1e308}, {1e-320, 2e-320}, {1, 1 + 1e-15},
                                     {0, INFINITY}};
  for (const Point& range : ranges) {
    const std::string svg =
        draw(Plot{.series = {{"", "red", Mark::kCurve, {{range.x, range.x}, {range.y, range.y}}}}});
    for (auto at = svg.find("cx=\""); at != std::string::npos; at = svg.find("cx=\"", at + 1)) {
      const double x = std::stod(svg.substr(at + 4, 20));
      CHECK((x > 0 && x < Plot{}.size.x));
    }
    CHECK(!holds(svg, "nan"));
  }
}

TEST_CASE("a table's columns line up around wide characters and accents") {
  const Table table = {"t", {"ab", "n"}, {{Cell("猫"), Cell("1")}, {Cell("e\u0301"), Cell("2")}}};
  CHECK(to_text(table) == "t\n  ab  n\n  猫  1\n  e\u0301   2\n");
}

TEST_CASE("what XML forbids is replaced byte by byte") {
  for (const char* bad : {"\xed\xa0\x80", "\xef\xbf\xbf", "\xe0\x80\xaf"}) {
    CHECK(escaped(bad) == "\uFFFD\uFFFD\uFFFD");
  }
  CHECK(escaped("a\xe7\x8c") == "a\uFFFD\uFFFD");
}

TEST_CASE("text is escaped and shortened by character") {
  CHECK(escaped("a<\"&é猫\1\xc0\x80") == "a&#60;&#34;&#38;é猫\uFFFD\uFFFD\uFFFD");
  CHECK(shortened("猫1234567猫", 5) == "猫1…7猫");
  CHECK(base64("foob") + base64("fooba") + base64("\xff\xff\xff") == "Zm9vYg==Zm9vYmE=////");
}

}  // namespace
}  // namespace mvtta::test
