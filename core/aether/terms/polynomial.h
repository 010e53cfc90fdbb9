#pragma once

enum { POLYNOMIAL_MAX_DEGREE = 5 };
