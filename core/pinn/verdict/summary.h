// The words of each verdict.
#pragma once

#include "core/pinn/verdict/defect.h"
#include "core/pinn/verdict/misfit.h"
#include "core/pinn/verdict/verdict.h"

// All that a verdict rests on.
typedef struct {
    const PinnEvidence *evidence;
    const PinnFit *fit;
    const PinnProblem *problem;
    bool has_data;
    Defects defects;
    Misfit misfit;
    PinnJudgement *judgement;
} Findings;

// Each appends to the judgement's summary.
void say_obstacle(const Findings *findings);
void say_defect(const Findings *findings);
void say_poor_fit(const Findings *findings, bool is_patterned);
void say_undetermined(const Findings *findings);
void say_loose(const Findings *findings);
void say_alternatives(const Findings *findings);
void say_unsettled(const Findings *findings);
void say_chaos(const Findings *findings);
void say_success(const Findings *findings);
// Nothing for NULL or an empty text.
void say_sentence(const Findings *findings, const char *sentence);

// Whether the data leave one of the user's unknowns, or a term's coefficient, free in any run.
bool unknown_is_undetermined(const Findings *findings, int unknown);
bool has_loose_state(const Findings *findings);
