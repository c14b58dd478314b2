// The same, optimised.
#include "opencv.cpp" // NOLINT(bugprone-suspicious-include)
