#include "api/aether/horizon.h"

#include "core/base/numbers.h"

Horizon horizon_or_default(Horizon horizon) {
    return (Horizon){horizon.observe == AUTO ? DEFAULT_OBSERVE : horizon.observe,
                     horizon.predict == AUTO ? DEFAULT_PREDICT : horizon.predict};
}

static bool horizon_fits(const Tracks *tracks, Horizon horizon) {
    return longest_forecast(tracks, PART_TEST, horizon.observe, horizon.predict) == horizon.predict;
}

static bool refuse_horizon(const Tracks *tracks, Horizon wanted, Error *error) {
    int observe = wanted.observe;
    while (observe > 0 && !horizon_fits(tracks, (Horizon){observe, 1}))
        observe--;
    if (observe == 0)
        return FAIL_FIELD(error, "/data/split",
                          "no track in the test part is long enough to forecast even one frame, "
                          "which takes %s; enlarge the test part, or thin the frames less",
                          tracks->velocities_given ? "two in a row" : "three in a row, or two with velocities");
    return FAIL_FIELD(error, "/evaluate",
                      "no track in the test part is long enough to observe %d frames and predict "
                      "%d; the longest horizon that fits is observe %d, predict %d",
                      wanted.observe, wanted.predict, observe,
                      longest_forecast(tracks, PART_TEST, observe, wanted.predict));
}

bool horizon_fit(const Tracks *tracks, Horizon *horizon, Error *error) {
    const int usual = DEFAULT_OBSERVE + DEFAULT_PREDICT, fewest = tracks->velocities_given ? 1 : 2;
    for (int frames = usual; frames > fewest; frames--) {
        int observe = MAX(frames * DEFAULT_OBSERVE / usual, fewest);
        Horizon tried = {horizon->observe == AUTO ? observe : horizon->observe,
                         horizon->predict == AUTO ? frames - observe : horizon->predict};
        if (horizon_fits(tracks, tried)) {
            // Where it is the test part that is short, the tracks may reach back further.
            while (horizon->observe == AUTO && tried.observe < DEFAULT_OBSERVE &&
                   horizon_fits(tracks, (Horizon){tried.observe + 1, tried.predict}))
                tried.observe++;
            *horizon = tried;
            return true;
        }
        if (horizon->observe != AUTO && horizon->predict != AUTO)
            break;
    }
    return refuse_horizon(tracks, horizon_or_default(*horizon), error);
}
