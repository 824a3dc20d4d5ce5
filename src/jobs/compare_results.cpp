// The job that compares two results on the same test samples.
#include <algorithm>
#include <unordered_map>

#include "core/disjoint_sets.h"
#include "formats/text.h"
#include "jobs/jobs.h"
#include "jobs/saved_results.h"

namespace mvtta::job {
namespace {

bool same_class(const std::string& first, const std::string& second) {
  return first == second || key_without_zeros(first) == key_without_zeros(second);
}

// "3 only in A (s1, s4, s9)"
std::string samples_only_in(const SavedResults& one, const SavedResults& other) {
  Names names;
  for (const SavedAnswer& saved : one.answers) {
    if (!std::ranges::binary_search(other.answers, saved.key, {}, &SavedAnswer::key))
      names.push_back(saved.sample);
  }
  return concat(names.size(), " only in ", one.path,
                names.empty() ? "" : concat(" (", first_few(names, 3), ')'));
}

// To compare only the samples that they share would hide how those were chosen.
void require_same_samples(const SavedResults& first, const SavedResults& second) {
  if (!std::ranges::equal(first.answers, second.answers, {}, &SavedAnswer::key,
                          &SavedAnswer::key)) {
    fail("the results are from different test samples, so they cannot be paired: ",
         samples_only_in(first, second), ", and ", samples_only_in(second, first),
         ". Run both on the same data, with the same --seed, a `split` column or --folds. ",
         kSpreadsheetHint);
  }
  const auto [one, other] = std::ranges::mismatch(first.answers, second.answers, same_class,
                                                  &SavedAnswer::label, &SavedAnswer::label);
  if (one == first.answers.end()) return;
  fail("the results are from different test samples, so they cannot be paired: `", one->sample,
       "` has the label `", one->label, "` in ", first.path, ", but `", other->label, "` in ",
       second.path, ". Run both on the same data. ", kSpreadsheetHint);
}

// Merges the samples of each of its groups, and says how many groups it has.
Index merge_groups_of(const SavedResults& results, DisjointSets& groups) {
  std::unordered_map<std::string, Index> first_members;
  for (Index i = 0; i < std::ssize(results.answers); ++i)
    groups.merge(i, first_members.try_emplace(name_key(results.answers[i].group), i).first->second);
  return std::ssize(first_members);
}

std::vector<PairedSample> changed_samples(std::vector<PairedSample> samples) {
  std::erase_if(samples, [](const PairedSample& sample) {
    return sample.first.right == sample.second.right &&
           same_class(sample.first.prediction, sample.second.prediction);
  });
  std::ranges::sort(samples, naturally_before, &PairedSample::name);
  std::ranges::stable_sort(samples, {}, [](const PairedSample& sample) {
    return std::pair(!sample.second.right, !sample.first.right);
  });
  return samples;
}

}  // namespace

ResultsComparison compare_results(const std::string& first_path, const std::string& second_path) {
  const SavedResults first = read_saved_results(first_path);
  const SavedResults second = read_saved_results(second_path);
  require_same_samples(first, second);

  // Samples that either result puts in one group are not independent.
  DisjointSets groups(std::ssize(first.answers));
  const Index first_groups = merge_groups_of(first, groups);
  const Index second_groups = merge_groups_of(second, groups);
  std::vector<PairedSample> samples;
  samples.reserve(first.answers.size());
  for (Index i = 0; i < std::ssize(first.answers); ++i) {
    const SavedAnswer& saved = first.answers[i];
    samples.push_back(
        {saved.sample, saved.label, groups.root(i), saved.answer, second.answers[i].answer});
  }

  ResultsComparison comparison = {
      first_path, second_path,
      paired_difference(samples, std::max(first.most_views, second.most_views))};
  comparison.changed = changed_samples(std::move(samples));
  comparison.notes = first.notes;
  append(comparison.notes, second.notes);
  if (comparison.difference.groups < std::max(first_groups, second_groups)) {
    comparison.notes.push_back(
        concat("the results group their samples differently, into ", first_groups, " and ",
               second_groups, " groups. Samples that share a group in either count as one group"));
  }
  return comparison;
}

}  // namespace mvtta::job
