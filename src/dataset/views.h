// Puts a catalog's views in their final order, with the default view first. The method looks at
// that view of every sample, so no sample may be without it.
#pragma once

#include "dataset/catalog.h"

namespace mvtta {

// For a table. The default is the view that is named, or else that of the first row. Fails, naming
// each sample that lacks it.
void choose_table_views(Catalog& catalog, const std::string& default_view, const std::string& file);

// For a folder, whose files come in no order. Puts the views in natural order, after those in
// `first`. The default is the view that is named, or else the first that most samples have, and
// samples without it are left out. Fails if the samples have too few views in common.
void choose_folder_views(Catalog& catalog, const Names& first, const std::string& default_view,
                         const std::string& folder);

// For samples that a model is only to answer, which may lack any view. Gives them the model's
// `views`, and leaves out any others. Fails if they have none of the model's.
void take_views_of_model(Catalog& catalog, const Names& views, const std::string& source);

}  // namespace mvtta
