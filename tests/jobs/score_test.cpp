

#include <doctest/doctest.h>

#include "core/error.h"
#include "core/lists.h"
#include "core/random.h"
#include "jobs/jobs.h"
#include "report/summary.h"
#include "support/files.h"

using namespace mvtta;
using namespace mvtta::test;

namespace {

// The front view errs on class b. The side view is right, and the top view surely wrong.
// `mine` knows better than entropy.
const std::string kTable = R"(sample,label,view,split,logit:a,logit:b,u:mine,u:nll
1,b,front,train,1,0,5,0
1,b,side,train,0,3,0,0
1,b,top,train,9,0,1,0
2,a,front,val,1,0,0,0
3,b,front,val,1,0,5,0
3,b,side,val,0,3,0,0
3,b,top,val,9,0,1,0
=4,b,front,test,1,0,5,0
=4,b,side,test,0,3,0,0
=4,b,top,test,9,0,1,0
)";

Results scored(const std::string& text, const Settings& settings = {}, Index folds = 0) {
  const TemporaryFolder folder;
  return job::score(
      {.data = folder.write("logits.csv", text), .settings = settings, .folds = folds});
}

}  // namespace

TEST_CASE("probabilities in place of logits are pointed out") {
  const auto is_warned = [](const std::string& table) {
    return joined(scored(table).notes()).find("logarithms") != std::string::npos;
  };
  CHECK(!is_warned(kTable));
  CHECK(is_warned(R"(sample,label,view,split,logit:a,logit:b
1,b,front,train,0.6,0.4
1,b,side,train,0.1,0.9
2,a,front,val,0.67,0.33
3,b,front,test,0.3,0.7
)"));
}

TEST_CASE("a column u:<name> is a metric") {
  const Results results = scored(kTable, {.metric = "mine"});
  CHECK(results.overall.policy("mine").accuracy == 1);
  CHECK(results.overall.policy("entropy").accuracy == 0);
  CHECK(results.overall.gates[3].tau == 4.5);
  CHECK(results.overall.gates[4].metric == "u:nll");
  CHECK(predictions_csv(results).find("\n'=4,'=4,b,b,") != std::string::npos);
}

TEST_CASE("score names what it cannot do") {
  CHECK(fails_with("`split` column", [] { scored(kTable, {}, 3); }));
  CHECK(fails_with("no metric \"odin\"", [] { scored(kTable, {.metric = "odin"}); }));
  CHECK(fails_with("left to test", [] { scored(kTable.substr(0, kTable.find("=4"))); }));
  CHECK(fails_with("only one view", [] { scored(kTable.substr(0, kTable.find("1,b,side"))); }));
}

TEST_CASE("Table 1 averages the paper's metrics alone, and says which") {
  const Results results = scored(kTable);
  CHECK(results.overall.gates[3].best_test_accuracy == 0);  // one test sample leaves no tau to try
  CHECK(paper_metrics_in(results.overall) == std::vector<std::string>{"entropy", "nll", "brier"});
  CHECK(paper_table_1(results).header.back().starts_with("mean of entropy, nll, brier"));
  CHECK(paper_table_1(scored(kTable, {.metrics = {"mine"}})).header.size() == 2);
}

TEST_CASE("without a split, figures are not called held out; a class that is not tested counts") {
  std::string table = "sample,label,view,group,logit:a,logit:b,logit:rare,logit:absent\n";
  for (Index i = 0; i < 30; ++i) {
    const std::string row = i % 3 == 0   ? concat("a,VIEW,", i, ",5,0")
                            : i % 3 == 1 ? concat("b,VIEW,", i, ",0,5")
                                         : "rare,VIEW,one,5,0";
    for (const char* view : {"front", "side"})
      table += concat(i, ',', std::string(row).replace(row.find("VIEW"), 4, view), ",0,0\n");
  }
  const Results results = scored(table);
  CHECK(!results.test_samples_unseen);
  CHECK(results_text(results).find("eld out") == std::string::npos);
  CHECK(results_text(scored(kTable)).find("Held out") != std::string::npos);

  CHECK(results.remarks.untested_classes == std::vector<std::string>{"rare", "absent"});
  CHECK(results.overall.policy("entropy").accuracy == 1);
  CHECK(results.overall.policy("entropy").macro_recall == doctest::Approx(2.0 / 3));
  CHECK(headline(results).ends_with("on 4 test groups"));
}

namespace {

// Two classes and 300 samples. The front view tells the classes apart in two samples of three,
// and always in training. The side view always does, but leans so far that it always says a. The
// top view is loud noise. `swap_test_labels` changes nothing else.
std::string leaning_table(const std::string& validation = "val", bool swap_test_labels = false) {
  Random random(1);
  std::string table = "sample,label,view,split,logit:a,logit:b\n";
  for (Index i = 0; i < 300; ++i) {
    const std::string split = i < 180 ? "train" : i < 240 ? validation : "test";
    const bool is_a = i % 2 == 0;
    const bool called_a = is_a != (swap_test_labels && split == "test");
    const auto add = [&](const char* view, double logit) {
      table += concat(i, called_a ? ",a," : ",b,", view, ',', split, ',', logit, ",0\n");
    };
    const double truth = is_a ? 1 : -1;
    add("front", i >= 180 && i % 3 == 0 ? 0.1 : 20 * truth);
    add("side", 9 + truth);
    add("top", random.uniform(-50, 50));
  }
  return table;
}

}  // namespace

TEST_CASE("the adaptive recipe calibrates each view of a table, and takes one only where needed") {
  const Results results = scored(leaning_table(), {.recipe = "adaptive"});
  CHECK(results.headline == "adaptive");
  CHECK(results.overall.policy("single_view").accuracy == doctest::Approx(5.0 / 6));
  CHECK(results.overall.policy("adaptive").accuracy == 1);
  CHECK(results.overall.policy("adaptive").mean_views == doctest::Approx(4.0 / 3));
  CHECK(results.notes().empty());

  const Results thrifty = scored(leaning_table(), {.recipe = "adaptive", .budget = 1.2});
  CHECK(thrifty.overall.policy("adaptive").mean_views == 1);
  CHECK(thrifty.options == Names{"--budget 1.2"});
  CHECK(fails_with("need --recipe adaptive", [] { scored(leaning_table(), {.budget = 1.2}); }));

  const Names notes = scored(leaning_table("train"), {.recipe = "adaptive"}).notes();
  CHECK(joined(notes).find("fitted on training samples") != std::string::npos);
}

TEST_CASE("a table's test labels change no decision of the adaptive recipe") {
  const auto probabilities = [](bool swap_test_labels) {
    const Results results = scored(leaning_table("val", swap_test_labels), {.recipe = "adaptive"});
    std::vector<double> all;
    for (const Decision& decision : results.overall.policy("adaptive").decisions)
      all.push_back(decision.probability);
    return all;
  };
  CHECK(probabilities(true) == probabilities(false));
}
