// Readings so wild, such as a logger's -9999, that no least-squares search would find the curve past them. They are
// hidden for the first fit; whether to set them aside is then up to the noise model.
#pragma once

#include "core/base/buffer.h"
#include "core/pinn/problem/problem.h"

// Overwrites them with the median of their neighbours, and notes them in `mask`, which starts empty. The series keep
// the mean and spread that they then have. False without memory.
bool pinn_mask_wild_rows(PinnProblem *problem, Buffer *mask);

// Puts them back, and frees the mask.
void pinn_unmask(Buffer *mask);
