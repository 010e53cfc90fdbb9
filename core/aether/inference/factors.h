#pragma once
#include "core/aether/inference/pass.h"
static inline void factors_refine(Workbench *bench, ForceModel *model, const Segments *segments) {(void)bench;(void)model;(void)segments;}
static inline void factors_infer(Workbench *bench, ForceModel *model, Segments *segments, Arena *arena) {(void)bench;(void)model;(void)segments;(void)arena;}
