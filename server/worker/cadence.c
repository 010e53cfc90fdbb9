#include "server/worker/cadence.h"

#include "api/jobs/spec.h"

bool cadence_is_due(Cadence *cadence, int64_t step, double time_share) {
    int64_t marks = (int64_t)(time_share * (double)cadence->usual_count);
    bool passed_mark = marks > cadence->time_marks;
    cadence->time_marks = marks;
    if (passed_mark && cadence->every == spec_usual_interval(cadence->steps, cadence->usual_count) &&
        time_share * (double)cadence->steps > (double)step)
        return true;
    return spec_interval_due(step, cadence->every, cadence->steps, cadence->most);
}
