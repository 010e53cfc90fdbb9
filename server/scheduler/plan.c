#include "server/scheduler/plan.h"

static bool is_running(const Claim *claim) {
    return claim->tenure > 0;
}

static bool fits(const Share *share, const Claim *claim, size_t free_memory) {
    return share->cores + claim->width <= share->max_cores && (claim->dealt > 0 || claim->memory_bytes <= free_memory);
}

// The job that this user's next core would go to, or NULL.
static Claim *next_claim(const Share *share, size_t free_memory) {
    Claim *end = share->claims + share->claim_count;
    for (Claim *claim = share->claims; claim < end; claim++)
        if (is_running(claim) && claim->dealt == 0 && fits(share, claim, free_memory))
            return claim;
    bool held_up = false; // small jobs don't overtake one that waits for memory, or it might never start
    for (Claim *claim = share->claims; claim < end; claim++) {
        bool room = fits(share, claim, free_memory);
        if (room && claim->dealt < claim->wanted && (claim->dealt > 0 || !held_up))
            return claim;
        held_up |= !room && claim->dealt == 0;
    }
    return NULL;
}

typedef struct {
    Share *share;
    Claim *claim;
} Bid;

static double weighed_usage(Bid bid) {
    return is_running(bid.claim) ? bid.share->usage / bid.claim->tenure : bid.share->usage;
}

// 0 if the core keeps a job running, 1 if it adds to a running job, 2 if it goes to a new one.
static int disruption(Bid bid) {
    return is_running(bid.claim) ? bid.claim->dealt > 0 : 2;
}

static bool outbids(Bid bid, Bid other) {
    if (bid.share->dealt != other.share->dealt)
        return bid.share->dealt < other.share->dealt;
    if (bid.share->dealt == 0 && weighed_usage(bid) != weighed_usage(other))
        return weighed_usage(bid) < weighed_usage(other);
    return disruption(bid) < disruption(other);
}

void plan_deal(Share *shares, size_t share_count, int count, size_t memory_bytes) {
    for (; count > 0; count--) {
        Bid best = {0};
        for (size_t i = 0; i < share_count; i++) {
            Bid bid = {&shares[i], next_claim(&shares[i], memory_bytes)};
            if (bid.claim && (!best.claim || outbids(bid, best)))
                best = bid;
        }
        if (!best.claim)
            return;
        memory_bytes -= best.claim->dealt++ == 0 ? best.claim->memory_bytes : 0;
        best.share->dealt++;
        best.share->cores += best.claim->width;
    }
}
