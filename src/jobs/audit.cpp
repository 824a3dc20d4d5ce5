// The job that measures each difference between the paper and its notebooks.
#include "jobs/jobs.h"
#include "jobs/models.h"

namespace mvtta::job {

std::vector<AuditRow> audit(JobOptions options) {
  options.settings.metric = "entropy";  // so that the mean over the metrics is never empty
  const Settings settings = settled(options, /*several_heads=*/true);
  Workspace workspace(options);
  return audit_paper(workspace.data, workspace.embedder(), settings, options.folds);
}

}  // namespace mvtta::job
