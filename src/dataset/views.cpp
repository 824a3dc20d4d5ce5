#include "dataset/views.h"

#include <algorithm>

#include "formats/problems.h"
#include "formats/text.h"

namespace mvtta {
namespace {

constexpr const char* kNameViews =
    "Name each file after its view, such as front.jpg and side.jpg, describe the names with "
    "--pattern, or list the images in a manifest.csv";

// Puts the views in this order. Any that it does not name are dropped, and any that
// are new are missing in every sample.
void order_views(Catalog& catalog, const Names& order) {
  if (order == catalog.views) return;
  std::vector<Index> old_places;
  old_places.reserve(order.size());
  for (const std::string& view : order) old_places.push_back(position_of(view, catalog.views));
  for (Sample& sample : catalog.samples) {
    const std::vector<Index> rows = sample.images;
    sample.images.clear();
    for (const Index old : old_places) sample.images.push_back(old < 0 ? kNone : rows[old]);
  }
  catalog.views = order;
}

// Moves that view to the front, and keeps the order of the others.
void make_default(Catalog& catalog, const std::string& name) {
  Names order = catalog.views;
  const auto view = std::ranges::find(order, name_key(name), name_key);
  if (view == order.end()) {
    throw UsageError(concat("the data has no view `", name, "`; its views are ", joined(order)));
  }
  std::rotate(order.begin(), view, view + 1);
  order_views(catalog, order);
}

// The views in `first` come first, in its order, and the rest follow in natural order.
void sort_views(Catalog& catalog, const Names& first) {
  Names order = catalog.views;
  std::ranges::sort(order, naturally_before);
  const auto rank = [&](const std::string& view) {
    return std::ranges::find(first, name_key(view));
  };
  std::ranges::stable_sort(order, {}, rank);
  order_views(catalog, order);
}

// For each view, how many samples have it.
std::vector<Index> view_counts(const Catalog& catalog) {
  std::vector<Index> counts(catalog.views.size());
  for (const Sample& sample : catalog.samples) {
    for (Index view = 0; view < std::ssize(counts); ++view) counts[view] += sample.has(view);
  }
  return counts;
}

// A name such as IMG_1234 occurs in one sample alone, and nothing can be learnt of such a view. If
// most samples have one, the files are not named after views at all.
void refuse_unshared_views(const Catalog& catalog, const std::string& folder) {
  constexpr Index kFewestToTell = 4;  // among fewer samples, a true view may well occur once
  const std::vector<Index> counts = view_counts(catalog);
  Names unshared;  // one for each sample that has any
  for (const Sample& sample : catalog.samples) {
    Index view = 0;
    while (view < std::ssize(counts) && (!sample.has(view) || counts[view] > 1)) ++view;
    if (view < std::ssize(counts)) unshared.push_back(catalog.views[view]);
  }
  if (std::ssize(unshared) < kFewestToTell || 2 * unshared.size() <= catalog.samples.size()) return;
  fail(folder, ": names such as ", first_few(unshared, 3),
       " are not views, since each is in one sample alone. ", kNameViews);
}

// The first view that more than half of the samples have. It is not simply the first view, since a
// stray file whose name sorts first would then cost the data set most of its samples.
std::string first_common_view(Catalog& catalog, const std::string& folder) {
  const std::vector<Index> counts = view_counts(catalog);
  const Index samples = std::ssize(catalog.samples);
  const auto common =
      std::ranges::find_if(counts, [&](Index count) { return 2 * count > samples; });
  if (common == counts.end()) {
    const auto most = std::ranges::max_element(counts);
    fail(folder, ": no view is in most of the ", samples, " samples, so none can be the default; `",
         catalog.views[most - counts.begin()], "` comes closest, with ", *most, ". ", kNameViews);
  }
  const std::string& view = catalog.views[common - counts.begin()];
  if (common != counts.begin()) {
    catalog.add_note(concat("the default view is `", view, "`, since `", catalog.views[0],
                            "` is in only ", counts[0], " of ", samples, " samples"));
  }
  return view;
}

// Takes out the classes or groups that no sample has any more, and returns their names. `member` of
// each sample is renumbered to match.
Names drop_unused(Names& names, std::vector<Sample>& samples, Index Sample::*member) {
  std::vector<Index> numbers(names.size(), -1);
  for (const Sample& sample : samples) numbers[sample.*member] = 0;
  Names kept, dropped;
  for (Index i = 0; i < std::ssize(names); ++i) {
    if (numbers[i] == 0) numbers[i] = std::ssize(kept);
    (numbers[i] < 0 ? dropped : kept).push_back(std::move(names[i]));
  }
  for (Sample& sample : samples) sample.*member = numbers[sample.*member];
  names = std::move(kept);
  return dropped;
}

// A view may have been only in samples that were left out.
void drop_unused_views(Catalog& catalog) {
  const std::vector<Index> counts = view_counts(catalog);
  Names kept;
  for (Index view = 0; view < std::ssize(counts); ++view) {
    if (counts[view] > 0) kept.push_back(catalog.views[view]);
  }
  order_views(catalog, kept);
}

// A table with such a sample is refused, since the user can edit its rows. A folder is often a
// download that should stay as it is, so there the sample is left out, with a warning.
void drop_samples_without_default(Catalog& catalog) {
  Names dropped;
  std::erase_if(catalog.samples, [&](const Sample& sample) {
    if (!sample.has(kDefaultView)) dropped.push_back(sample.name);
    return !sample.has(kDefaultView);
  });
  catalog.leave_out(concat("samples that lack the default view `", catalog.views[0], "`"), dropped);
  catalog.lost_classes = drop_unused(catalog.classes, catalog.samples, &Sample::label);
  catalog.leave_out("classes whose samples were all left out", catalog.lost_classes);
  drop_unused(catalog.groups, catalog.samples, &Sample::group);
  drop_unused_views(catalog);
}

}  // namespace

void choose_table_views(Catalog& catalog, const std::string& default_view,
                        const std::string& file) {
  if (!default_view.empty()) make_default(catalog, default_view);
  Problems problems;
  for (const Sample& sample : catalog.samples) {
    if (sample.has(kDefaultView)) continue;
    problems.add(file, ": sample `", sample.name, "` lacks the default view `", catalog.views[0],
                 "` (--default-view chooses another)");
  }
  problems.fail_if_any();
}

void choose_folder_views(Catalog& catalog, const Names& first, const std::string& default_view,
                         const std::string& folder) {
  sort_views(catalog, first);
  refuse_unshared_views(catalog, folder);
  make_default(catalog, default_view.empty() ? first_common_view(catalog, folder) : default_view);
  drop_samples_without_default(catalog);
}

void take_views_of_model(Catalog& catalog, const Names& views, const std::string& source) {
  Names strange;
  for (std::string& view : catalog.views) {
    const auto known = std::ranges::find(views, name_key(view), name_key);
    if (known == views.end()) strange.push_back(view);
    if (known != views.end()) view = *known;
  }
  if (strange.size() == catalog.views.size()) {
    fail(source, ": it has the views ", first_few(strange, 3), ", but the model has ",
         joined(views), ". ", kNameViews, ". If each image is a sample, give --pattern '{sample}'");
  }
  catalog.leave_out("views that the model does not have", strange);
  order_views(catalog, views);
}

}  // namespace mvtta
