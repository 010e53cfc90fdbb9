// Student's t distribution.
#pragma once

// The value that a share `probability` (over one half) lies below. The degrees of freedom are positive, and may be
// fractional or infinite.
double student_quantile(double probability, double degrees_of_freedom);
