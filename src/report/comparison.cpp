#include "report/comparison.h"

#include <nlohmann/json.hpp>

#include "core/error.h"
#include "report/summary.h"

namespace mvtta {
namespace {

constexpr Index kMostChangesPrinted = 30;

const char* kind_of_change(const PairedSample& sample) {
  if (sample.second.right) return "fixed";
  return sample.first.right ? "broken" : "still wrong";
}

Cell signed_views_cell(double views) { return with_sign(decimal_cell(views)); }

Table difference_table(const PairedDifference& all) {
  return {
      concat("Paired, on ", all.samples, " test samples in ", all.groups, " group(s)"),
      {"", "A", "B", "B - A", "95% interval"},
      {{"accuracy, in percent", percent_cell(all.accuracy.first), percent_cell(all.accuracy.second),
        signed_percent_cell(all.accuracy.difference),
        range(all.accuracy.interval, signed_percent_cell)},
       {"views", decimal_cell(all.views.first), decimal_cell(all.views.second),
        signed_views_cell(all.views.difference), range(all.views.interval, signed_views_cell)}}};
}

// Each kind of change gets its share of the rows, so that many fixed samples hide no broken one.
Table changes_table(const std::vector<PairedSample>& changed) {
  Table table = {"Samples whose answer changed", {"sample", "label", "A", "B", ""}};
  std::map<std::string, Index> seen;
  for (const PairedSample& sample : changed) {
    if (++seen[kind_of_change(sample)] > kMostChangesPrinted / 3 &&
        std::ssize(changed) > kMostChangesPrinted)
      continue;
    table.rows.push_back({sample.name, sample.label, sample.first.prediction,
                          sample.second.prediction, kind_of_change(sample)});
  }
  if (table.rows.size() < changed.size())
    table.title += concat(": ", table.rows.size(), " of ", changed.size(), "; --json lists all");
  return table;
}

nlohmann::ordered_json means_json(const PairedMeans& means) {
  return {{"a", means.first},
          {"b", means.second},
          {"difference", means.difference},
          {"difference_interval", {means.interval.low, means.interval.high}}};
}

}  // namespace

std::string comparison_text(const ResultsComparison& comparison) {
  const PairedDifference& all = comparison.difference;
  std::string text = concat("A is ", comparison.first, ", and B is ", comparison.second, "\n\n",
                            to_text(difference_table(all)),
                            "A difference whose interval includes 0 may be chance. The intervals "
                            "leave out what another seed would change.\n");
  if (all.fixed == 0 && all.broken == 0) {
    text +=
        concat("The accuracy's interval is not 0 to 0, because ", all.groups,
               " group(s) cannot rule out that A and B differ on others. More groups narrow it.\n");
  }
  for (const std::string& note : comparison.notes) text += concat("Note: ", note, '\n');
  text += concat("\nB changes ", comparison.changed.size(), " answer(s): it fixes ", all.fixed,
                 " and breaks ", all.broken, ". It takes another number of views for ",
                 all.other_views, " sample(s).\n");
  if (!comparison.changed.empty()) text += '\n' + to_text(changes_table(comparison.changed));
  return text;
}

std::string comparison_json(const ResultsComparison& comparison) {
  using Json = nlohmann::ordered_json;
  const PairedDifference& all = comparison.difference;
  Json json = {{"a", comparison.first},
               {"b", comparison.second},
               {"samples", all.samples},
               {"groups", all.groups},
               {"accuracy", means_json(all.accuracy)},
               {"mean_views", means_json(all.views)},
               {"fixed", all.fixed},
               {"broken", all.broken},
               {"other_views", all.other_views},
               {"notes", comparison.notes},
               {"changed", Json::array()}};
  for (const PairedSample& sample : comparison.changed) {
    json["changed"].push_back({{"sample", sample.name},
                               {"label", sample.label},
                               {"a", sample.first.prediction},
                               {"b", sample.second.prediction},
                               {"change", kind_of_change(sample)}});
  }
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace mvtta
