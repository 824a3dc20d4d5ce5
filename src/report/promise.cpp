#include "report/promise.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/format.h"
#include "recipes/promise.h"
#include "report/draw/plot.h"

namespace mvtta {
namespace {

std::string promise_in_words(const Promise& promise) {
  return concat("with ", 100 * promise.confidence, "% confidence, at most ",
                100 * promise.max_error, "% of the answers given are wrong");
}

std::string certified_sentence(const Promise& promise, const Certificate& certificate) {
  const double threshold = certificate.threshold.value_or(1);
  return concat("Certified on ", certificate.groups,
                " held-out groups: ", promise_in_words(promise), ". ",
                threshold > 0 ? "An answer needs a probability of " + with_decimals(threshold, 4)
                              : "No answer is too unsure for that");
}

std::string certificate_sentence(const Results& results) {
  const SelectiveResult& result = *results.overall.selective;
  if (result.certified_count() == 0) {
    return concat("Not certified: an error of at most ", 100 * result.promise.max_error,
                  "% is not promised, and no sample is answered");
  }
  const char* const condition =
      results.test_samples_unseen ? "" : ". All this holds only if the model has not seen the data";
  if (results.folds.empty())
    return certified_sentence(result.promise, result.certificates.front()) + condition;
  return concat("Certified in ", result.certified_count(), " of ", result.certificates.size(),
                " folds, each for its own model: ", promise_in_words(result.promise),
                result.certified() ? "" : ". The other folds answer nothing", condition);
}

std::string outcome_sentence(const Results& results) {
  const SelectiveFigures& figures = results.overall.selective->figures;
  const Tally& tally = figures.tally;
  const auto whole = [](double count) { return with_decimals(count, 0); };
  std::string text = concat("Of ", whole(tally.samples), " test samples, ", whole(tally.answered),
                            " were answered (", as_percent(tally.answered_share()), "), ",
                            figures.deferred, " deferred and ", figures.unknown,
                            " called unknown, at ", with_decimals(figures.mean_views, 2), " views");
  if (tally.answered == 0) return text;
  return concat(text, ". Wrong answers: ", whole(tally.wrong), ", or ", as_percent(tally.error()),
                " (95% interval ", with_decimals(100 * figures.error_interval.low, 1), " to ",
                with_decimals(100 * figures.error_interval.high, 1), ')');
}

Point point_of(const Tally& tally) { return {100 * tally.answered_share(), 100 * tally.error()}; }

Figure error_against_answered(const Results& results) {
  const SelectiveResult& result = *results.overall.selective;
  const double limit = 100 * result.promise.max_error;
  Series curve = {"by threshold", kSky};
  for (const Tally& tally : result.curve) curve.points.push_back(point_of(tally));
  Plot plot = {"Error against the share answered",
               "test samples answered (%)",
               "wrong among the answers (%)",
               {{"--max-error", kGrey, Mark::kDashes, {{0, limit}, {100, limit}}}, curve},
               {{0, 0}}};
  const Tally& chosen = result.figures.tally;
  if (chosen.answered > 0)
    plot.series.push_back({"as chosen", kBlue, Mark::kLargeDot, {point_of(chosen)}});
  return {"error-against-answered", draw(plot), points_table(plot)};
}

std::string curve_caption(const SelectiveResult& result) {
  return concat(
      "A sample is answered if its probability reaches a threshold, so a stricter threshold lies "
      "further left. ",
      result.figures.tally.answered > 0
          ? "The dot \"as chosen\" was set without the test labels, and leaves out samples that "
            "were called unknown. No other point is promised."
          : "The model answers no test sample, and no point of the curve is promised.");
}

Cell certified_cell(const SelectiveResult& result) {
  if (result.certificates.size() == 1) return result.certified() ? "yes" : "no";
  return concat(result.certified_count(), " of ", result.certificates.size(), " folds");
}

nlohmann::ordered_json certificates_json(const SelectiveResult& result) {
  nlohmann::ordered_json json = {{"max_error", result.promise.max_error},
                                 {"confidence", result.promise.confidence},
                                 {"certified", result.certified()}};
  // Of several folds, the one that lacks most speaks for all.
  const Certificate neediest =
      std::ranges::max(result.certificates, {}, &Certificate::groups_needed);
  json["groups"] = neediest.groups;
  json["groups_needed"] = nullptr;
  if (neediest.groups_needed > 0) json["groups_needed"] = neediest.groups_needed;
  json["threshold"] = nullptr;
  if (result.certificates.size() > 1) {
    json["certified_folds"] = result.certified_count();
  } else if (neediest.threshold) {
    json["threshold"] = *neediest.threshold;
  }
  return json;
}

}  // namespace

std::string promise_text(const Results& results) {
  if (!results.overall.selective) return "";
  return concat(certificate_sentence(results), '\n', outcome_sentence(results), '\n');
}

std::string promise_text(const DeferringPolicy* policy) {
  if (policy == nullptr) return "";
  if (policy->certificate.threshold)
    return certified_sentence(policy->promise, policy->certificate) + '\n';
  return concat("Not certified: ", why_not_certified(policy->promise, policy->certificate), '\n');
}

nlohmann::ordered_json selective_json(const SelectiveResult& result) {
  const SelectiveFigures& figures = result.figures;
  const Tally& tally = figures.tally;
  nlohmann::ordered_json json = certificates_json(result);
  json["answered"] = tally.answered_share();
  json["deferred"] = figures.deferred / tally.samples;
  json["unknown"] = figures.unknown / tally.samples;
  json["mean_views"] = figures.mean_views;
  json["error"] = nullptr;
  json["error_interval"] = nullptr;
  if (tally.answered == 0) return json;
  json["error"] = tally.error();
  json["error_interval"] = {figures.error_interval.low, figures.error_interval.high};
  return json;
}

nlohmann::ordered_json selective_json(const DeferringPolicy& policy) {
  return certificates_json({policy.promise, {policy.certificate}});
}

Table promise_by_seed(const Results& results) {
  Table table = {"The promised error rate under each seed, in percent",
                 {"seed", "certified", "answered", "wrong among the answers", "views"}};
  for (Index i = 0; results.overall.selective && i < std::ssize(results.seeds); ++i) {
    const SelectiveResult& result = *results.seeds[i].selective;
    const Tally& tally = result.figures.tally;
    table.rows.push_back({concat(results.seed + i), certified_cell(result),
                          percent_cell(tally.answered_share()),
                          tally.answered > 0 ? percent_cell(tally.error()) : Cell("-", NAN),
                          decimal_cell(result.figures.mean_views)});
  }
  return table;
}

void add_promise_section(Page& page, const Results& results) {
  if (!results.overall.selective) return;
  page.section("The promised error rate");
  page.paragraph(concat(certificate_sentence(results), ". ", outcome_sentence(results), '.'));
  page.figures({error_against_answered(results)}, curve_caption(*results.overall.selective));
  if (results.seeds.size() > 1)
    page.table("promise-by-seed", promise_by_seed(results), "Each seed certifies its own models.");
}

}  // namespace mvtta
